"""A member in training: all that must be saved in order to resume it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from rayens.augment import Shard, seed_of
from rayens.checkpoint import Checkpoint, EpochRecord, Tensors, prefixed, section
from rayens.data.splits import Examples
from rayens.errors import TrainingError
from rayens.models import build_classifier
from rayens.models.inference import logits_of
from rayens.recipes.network import is_import_path
from rayens.training.calibration import fit_temperature
from rayens.training.events import Saved, SaveKind, Validated
from rayens.training.job import Job
from rayens.training.plan import Epoch, Lesson
from rayens.training.step import Step


class Learner:
    def __init__(
        self, job: Job, examples: Examples, device: torch.device, capture: bool | None
    ) -> None:
        self.job, self.examples, self.device = job, examples, device
        if capture is None:  # A graph would freeze whatever a user's module decides in Python.
            capture = not is_import_path(job.header.architecture.network)
        self.capture = capture and device.type == "cuda"
        self.header = job.header
        self.best: Tensors = {}
        self.fold = job.recipe.fold_of(job.header.member)
        self.trained_on = examples.trained_on(self.fold)
        self._seed("weights")
        self.network = build_classifier(job.header.architecture, examples.schema).to(device)
        self.step = Step(self.network, job.recipe, device, self.capture)
        if job.start:
            start = Checkpoint.from_bytes(job.start)
            self.header, self.trained_on = start.header, start.trained_on
            self.network.load_state_dict(start.weights)
            self.step.restore(section("optimizer", start.training_state))
            self.best = section("best", start.training_state)

    def learn(self, shard: Shard, lesson: Lesson) -> Tensor:
        """Take the lesson's steps. Returns the shard's mean loss, still on the device."""
        self._seed("dropout", lesson.shard.epoch, lesson.shard.start)
        self.network.train()
        images = shard.images.to(self.device, non_blocking=True).split(lesson.batches)
        targets = shard.targets.to(self.device, non_blocking=True).split(lesson.batches)
        total = torch.zeros((), device=self.device)
        for batch, batch_targets, rate in zip(images, targets, lesson.rates, strict=True):
            total.add_(self.step(batch, batch_targets, rate), alpha=len(batch))
        return total / len(shard.images)

    def end_epoch(self, epoch: Epoch, loss: float) -> None:
        """Validate, add to the history, and remember the weights if they are the best so far."""
        scores = {}
        if epoch.held_out is not None and (self.examples.folds == self.fold).any():
            losses, accuracy, temperature = self._validate()
            scores = {"validation_loss": losses.mean().item(), "validation_accuracy": accuracy}
            earlier = (record.validation_loss or 0 for record in self.header.history)
            if self.job.recipe.keep == "last":
                self._note(temperature=temperature)
            elif all(scores["validation_loss"] < other for other in earlier):
                self._note(temperature=temperature)
                self.best = {name: each.clone() for name, each in self.network.state_dict().items()}
        record = EpochRecord(epoch=epoch.number, images=epoch.images, loss=loss, **scores)
        self._note(history=(*self.header.history, record))

    def validated(self, share: float) -> Validated:
        losses, accuracy, _ = self._validate()
        likelihoods = (-losses).exp().tolist()
        return Validated(self.job.name, share, losses.mean().item(), accuracy, likelihoods)

    def return_to_best(self) -> None:
        if self.best:
            self.network.load_state_dict(self.best)
            self.best = {}

    def begin_refit(self) -> None:
        self.step = Step(self.network, self.job.recipe, self.device, self.capture)
        self.trained_on = np.union1d(self.trained_on, self.examples.trained_on(None))
        self._note(refitted=True)

    def saved(self, kind: SaveKind) -> Saved:
        state = {}
        if kind == "unfinished":
            state = prefixed("optimizer", self.step.state()) | prefixed("best", self.best)
        checkpoint = Checkpoint(self.header, self.network.state_dict(), self.trained_on, state)
        last = self.header.history[-1]
        scores = last.loss, last.validation_loss, last.validation_accuracy
        return Saved(self.job.name, kind, checkpoint.to_bytes(), last.epoch, *scores)

    def _validate(self) -> tuple[Tensor, float, float]:
        """Each held-out image's loss, the accuracy, and the temperature.

        The losses are calibrated, or label smoothing would hide what the network has learnt.
        """
        rows = self.examples.folds == self.fold
        logits = logits_of(self.network, self.examples.images[rows], self.device)
        if not logits.isfinite().all():
            raise TrainingError("its outputs are no longer numbers. Lower optimizer.rate")
        targets = torch.from_numpy(self.examples.targets[rows])
        temperature = fit_temperature(logits, targets)
        losses = cross_entropy(logits / temperature, targets, reduction="none")
        return losses, (logits.argmax(dim=1) == targets).double().mean().item(), temperature

    def _note(self, **changes: Any) -> None:
        self.header = self.header.model_copy(update=changes)

    def _seed(self, *purpose: int | str) -> None:
        torch.manual_seed(seed_of(self.job.recipe.seed, self.header.member, *purpose))
