"""A search's record, and its verdict. The record is all that it takes to resume the search."""

import csv
import io
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from rayens.checkpoint import FORMAT_VERSION, check_version
from rayens.data import spreadsheet_text
from rayens.errors import InputError
from rayens.recipes.space import Changes
from rayens.storage import Location
from rayens.training.events import Trial

_LEADERS = 2


class Contender(BaseModel):
    """A recipe that was made up to an ensemble of two fully trained members, after the search."""

    trial: int
    changes: Changes
    loss: float
    """The ensemble's mean negative log-likelihood on the validation split."""
    accuracy: float
    """The mean of its members'."""
    gain: float
    """How much lower its loss is than the untouched recipe's."""
    gain_error: float
    """The standard error of that gain, over the validation images."""


class Search(BaseModel):
    """`search.json`"""

    format_version: int = FORMAT_VERSION
    fingerprint: str
    recipe: dict[str, Any]
    space: dict[str, Any]
    seconds: float = 0  # that the search has used of its time budget
    trials: list[Trial] = []  # those that have ended

    def resumed_from(self, file: Location) -> Self:
        if not file.is_file():
            return self
        try:
            stored = self.model_validate_json(file.read())
        except ValidationError as error:
            raise InputError(f"{file} is damaged, or is not a rayens search's.") from error
        check_version(stored.format_version, str(file))
        for field, name in (("recipe", "recipe"), ("space", "space"), ("fingerprint", "data set")):
            if getattr(stored, field) != getattr(self, field):
                raise InputError(
                    f"{file.parent} holds a search with another {name}. Choose another --out."
                )
        return stored

    def searched(self) -> list[Trial]:
        """The best first: those that went furthest, and among them those with the least loss."""
        trials = (trial for trial in self.trials if not trial.member)
        return sorted(trials, key=lambda each: (bool(each.error), -each.rung, each.loss or 0))

    def confirmations(self) -> list[Trial]:
        """Two whole trials, run or not, for the untouched recipe and for each leader.

        The search's own trial is one of the two, unless it was stopped.
        """
        leaders = [each for each in self.searched() if each.number and not each.error][:_LEADERS]
        ended = {(each.number, each.member): each for each in self.trials}
        return [
            ended.get((each.number, member))
            or Trial(number=each.number, changes=each.changes, member=member)
            for each in [ended.get((0, 0), Trial(number=0)), *leaders]
            for member in ((0, 1) if each.status == "finished" else (1, 2))
        ]

    def contenders(self) -> list[Contender]:
        """Those whose confirmation ran to its end, the best first."""
        teams: dict[int, list[Trial]] = {}
        for trial in self.confirmations():
            teams.setdefault(trial.number, []).append(trial)
        losses = {
            number: -np.log(np.mean([each.likelihoods for each in team], axis=0).clip(1e-12))
            for number, team in teams.items()
            if all(each.status == "finished" for each in team)
        }
        contenders = []
        for number, loss in losses.items():
            gains = losses.get(0, loss) - loss
            contender = Contender(
                trial=number,
                changes=teams[number][0].changes,
                loss=loss.mean(),
                accuracy=np.mean([each.accuracy or 0 for each in teams[number]]),
                gain=gains.mean(),
                gain_error=gains.std() / len(gains) ** 0.5,
            )
            contenders.append(contender)
        return sorted(contenders, key=lambda each: each.loss)

    def table(self) -> bytes:
        text = io.StringIO()
        rows = csv.writer(text, lineterminator="\n")
        rows.writerow(["trial", "status", "share", "loss", "accuracy", *self.space, "error"])
        for trial in sorted(self.searched(), key=lambda each: each.number):
            scores = [round(trial.share, 2), trial.loss, trial.accuracy]
            cells = [*(trial.changes.get(name) for name in self.space), trial.error]
            safe = [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
            rows.writerow([trial.number, trial.status, *scores, *safe])
        return text.getvalue().encode()


def winner(contenders: list[Contender]) -> Contender:
    """The best that beats the untouched recipe by two standard errors; failing that, itself."""
    clear = [each for each in contenders if each.gain > 2 * each.gain_error]
    untouched = [each for each in contenders if each.trial == 0]
    return (clear or untouched or contenders)[0]
