"""Running trials with Ray Tune: Optuna proposes, and ASHA stops the hopeless early."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import optuna
import ray
import torch
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search import Searcher

from rayens.compute import Compute
from rayens.data.splits import Examples
from rayens.distributed.placement import place, survey_cluster
from rayens.hardware import choose_device
from rayens.recipes import Recipe
from rayens.recipes.space import Choice, Range, Space, first_guesses
from rayens.training.events import RUNGS, Trial
from rayens.training.local import InProcess
from rayens.training.trials import run_trial

_MOST_AT_ONCE = 8  # Optuna learns only from trials that have ended.
_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",  # rayens resumes from its own record, which is no pickle
    "RAY_AIR_NEW_OUTPUT": "0",  # The new one prints its settings even when told to be silent.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


class Proposals(Searcher):
    """Hands out the fixed trials, and then Optuna's, numbered after the earlier ones."""

    def __init__(
        self,
        recipe: Recipe,
        space: Space,
        fixed: Sequence[Trial],
        earlier: Sequence[Trial],
        record: Callable[[Trial], None],
    ) -> None:
        super().__init__(metric="loss", mode="min")
        self.fixed, self.record = list(fixed), record
        self.distributions = {name: _distribution(each) for name, each in space.items()}
        taken = {0, *(trial.number for trial in earlier)}
        self.numbers = (number for number in count() if number not in taken)
        self.guesses = first_guesses(recipe, space)
        self.trials: dict[str, Trial] = {}
        seed = (recipe.seed + len(earlier)) % 2**32
        sampler = optuna.samplers.TPESampler(n_startup_trials=6, multivariate=True, seed=seed)
        self.study = optuna.create_study(sampler=sampler)
        for trial in earlier:
            self._learn_from(trial)

    def suggest(self, trial_id: str) -> dict[str, Any]:
        if self.fixed:
            trial = self.fixed.pop(0)
        elif (number := next(self.numbers)) <= len(self.guesses):
            trial = Trial(number=number, changes=self.guesses[number - 1])
        else:
            trial = Trial(number=number, changes=self.study.ask(self.distributions).params)
        self.trials[trial_id] = trial
        return {"trial": trial.model_dump_json()}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self.trials[trial_id] = Trial.model_validate_json(result["trial"])
        self.record(self.trials[trial_id])

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        trial = Trial.model_validate_json(result["trial"]) if result else self.trials[trial_id]
        if error:
            trial = trial.model_copy(update={"status": "failed", "error": "its worker was lost"})
        elif trial.status == "running":
            if trial.loss is None:  # Time ran out before its first score.
                return
            trial = trial.model_copy(update={"status": "stopped"})
        self._learn_from(trial)
        self.record(trial)

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its searcher to resume from, but `record` has kept all that is needed."""
        return {}

    def _learn_from(self, trial: Trial) -> None:
        if trial.changes and not trial.member:
            loss = float("inf") if trial.loss is None or trial.error else trial.loss
            self.study.add_trial(
                optuna.create_trial(
                    params=trial.changes, distributions=self.distributions, value=loss
                )
            )


def _distribution(dimension: Range | Choice) -> optuna.distributions.BaseDistribution:
    if isinstance(dimension, Choice):
        return optuna.distributions.CategoricalDistribution(dimension.values)
    low, high, log = dimension.low, dimension.high, dimension.log
    if dimension.whole:
        return optuna.distributions.IntDistribution(int(low), int(high), log)
    return optuna.distributions.FloatDistribution(low, high, log)


class Tuning:
    """Runs rounds of trials on one copy of the data. Ray must be running."""

    def __init__(self, recipe: Recipe, space: Space, examples: Examples, compute: Compute) -> None:
        self.recipe, self.space = recipe, space
        compute = replace(compute, cpus_per_member=compute.cpus_per_member or compute.threads or 1)
        self.placement = place(survey_cluster(), _MOST_AT_ONCE, compute)
        if not self.placement.member.gpus:
            compute = replace(compute, device="cpu")
        self.trainable = _Trainable(recipe, ray.put(examples), compute, self.placement.threads)

    def run(
        self,
        record: Callable[[Trial], None],
        fixed: Sequence[Trial],
        earlier: Sequence[Trial] = (),
        proposals: int | None = 0,
        seconds: float | None = None,
        stop_early: bool = False,
    ) -> None:
        """Run the fixed trials and this many proposals (None: until the time is up)."""
        if not fixed and proposals == 0:
            return
        member = self.placement.member
        scheduler = ASHAScheduler(
            "rung", max_t=RUNGS[-1], grace_period=RUNGS[0], reduction_factor=RUNGS[1] // RUNGS[0]
        )
        with _quietly(), TemporaryDirectory(prefix="rayens-tune-") as scratch:
            tune.Tuner(
                tune.with_resources(
                    partial(_train, self.trainable), {"cpu": member.cpus, "gpu": member.gpus}
                ),
                tune_config=tune.TuneConfig(
                    metric="loss",
                    mode="min",
                    search_alg=Proposals(self.recipe, self.space, fixed, earlier, record),
                    scheduler=scheduler if stop_early else None,
                    num_samples=-1 if proposals is None else len(fixed) + proposals,
                    max_concurrent_trials=self.placement.at_once,
                    time_budget_s=seconds,
                    reuse_actors=True,
                ),
                run_config=tune.RunConfig(name="search", storage_path=scratch, verbose=0),
            ).fit()


@dataclass(frozen=True)
class _Trainable:
    recipe: Recipe
    examples: "ray.ObjectRef[Examples]"
    compute: Compute
    threads: int


def _train(shared: _Trainable, config: dict[str, Any]) -> None:
    torch.set_num_threads(shared.threads)
    examples, device = ray.get(shared.examples), choose_device(shared.compute.device)
    engine = InProcess(examples, device, 1, shared.compute.cuda_graphs)
    trial = Trial.model_validate_json(config["trial"])
    for state in run_trial(trial, shared.recipe, examples, engine):
        # A failure counts as the last rung, which ends the trial and spoils no earlier one.
        rung, loss = (RUNGS[-1], float("inf")) if state.error else (state.rung, state.loss)
        tune.report({"rung": rung, "loss": loss, "trial": state.model_dump_json()})


@contextmanager
def _quietly() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("optuna", "ray.tune")]
    levels = [logger.level for logger in loggers]
    with patch.dict(os.environ, _TUNE_SETTINGS), warnings.catch_warnings(action="ignore"):
        try:
            for logger in loggers:
                logger.setLevel(logging.CRITICAL)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
