"""What `evaluate` finds. Accuracies, shares and probabilities go from 0 to 1."""

from pydantic import BaseModel, ConfigDict


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Score(Finding):
    images: int
    errors: int
    accuracy: float
    interval: tuple[float, float]
    """Wilson's 95% confidence interval on the accuracy."""


class MemberScore(Finding):
    name: str
    """As much of the file's path as tells it from the others."""
    checkpoint: str
    parameters: int
    images: int
    """The images that count for this member: out of fold, only its own fold."""
    errors: int
    accuracy: float | None
    """None if no image counts for it."""


class ClassScore(Finding):
    label: str
    images: int
    errors: int
    recall: float | None
    precision: float | None


class SizeScore(Finding):
    """The accuracy of smaller ensembles, drawn from the members."""

    members: int
    accuracy: float
    lowest: float
    highest: float


class Evaluation(Score):
    """An ensemble's score on labelled images."""

    data: str
    """Where the images came from."""
    nll: float
    """Mean negative log-likelihood of the true label, in nats."""
    brier: float
    """Mean squared distance between the probabilities and the one-hot truth, from 0 to 2."""
    calibration_error: float
    """Mean gap between confidence and accuracy, over 15 equal bins of confidence."""
    disagreement: float | None
    """How often two members give an image different labels. None if no image has two votes."""
    trained_on: int
    """How many of the images a member that voted on them had been trained on."""
    unseen: Score | None
    """The score on the rest, where some were trained on and some were not."""
    members: list[MemberScore]
    classes: list[ClassScore]
    sizes: list[SizeScore]
    """Empty out of fold, where members do not share their images."""
    notes: list[str]
    """What a reader must know to take the score for what it is."""
