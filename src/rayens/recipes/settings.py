"""Every setting of a recipe, declared once. The defaults are the `standard` recipe."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from rayens.recipes.network import check_network

Auto = Literal["auto"]
Value = bool | int | float | str
Count = Annotated[int, Field(ge=1, le=100_000)]
Share = Annotated[float, Field(ge=0, le=1)]
BelowOne = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Networks = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(lambda value: (value,) if isinstance(value, str) else value),
]


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


class Augment(Settings):
    """How training images are distorted. A range is drawn uniformly, on both sides of zero."""

    elastic_alpha: NonNegative = 25
    """Strength of the elastic distortion, in pixels."""
    elastic_sigma: Positive = 6
    """Smoothness of the elastic distortion: the width of its Gaussian filter, in pixels."""
    fixed_alphas: tuple[NonNegative, ...] = ()
    """One α for each fixed elastic copy of an image, the same for every member and epoch. They
    take the place of `elastic_alpha` and `copies`."""
    image_size: Annotated[int, Field(ge=0)] = 28
    """The image size that α and σ are written for; they are scaled to the data's. 0 takes them as
    they are."""
    rotation: Annotated[float, Field(ge=0, le=180)] = 10
    """Range of rotation, in degrees."""
    zoom: BelowOne = 0.1
    """Range of zoom, drawn for each axis."""
    shear: BelowOne = 0.12
    """Range of shear, in radians."""
    shift_x: Share = 0.06
    """Range of horizontal shift, as a share of the width."""
    shift_y: Share = 0.06
    """Range of vertical shift, as a share of the height."""
    flip_x: Share = 0
    """Probability of a left-right mirror image."""
    flip_y: Share = 0
    """Probability of an upside-down mirror image."""
    cutout: BelowOne = 0.3
    """Side of a patch that is blanked, as a share of the image's."""
    jitter: Share = 0
    """Probability of each jitter: a zeroed row, a zeroed column, a shift and a rotation."""
    sampling: Literal["bilinear", "nearest"] = "bilinear"
    """How the affine map reads pixels. `nearest` repeats the edge, as Keras 1 does."""
    outside: Literal["edge", "zero"] = "edge"
    """What bilinear sampling finds outside the image."""
    clean_epochs: Annotated[int, Field(ge=0)] = 0
    """Number of first epochs that have no augmentation."""
    taper: Share = 0.4
    """Share of the last steps that have augmentation at half strength."""


class Optimizer(Settings):
    """How weights are updated."""

    kind: Literal["adamw", "adadelta"] = "adamw"
    """With no weight decay, `adamw` is Adam."""
    rate: Positive = 0.01
    """Peak learning rate."""
    schedule: Literal["linear", "constant"] = "linear"
    """Within a stage, `linear` rises during the warm-up and then falls to zero."""
    warmup: BelowOne = 0.1
    """Share of a stage's steps in which the `linear` schedule rises."""
    beta1: BelowOne = 0.9
    """Decay of Adam's mean gradient."""
    beta2: BelowOne = 0.99
    """Decay of the mean squared gradient: Adam's β₂, or Adadelta's ρ."""
    epsilon: Positive = 1e-8
    """Keeps the update's denominator away from zero."""
    weight_decay: NonNegative = 0.02
    """Decay of the weights, per unit of learning rate."""


class Stage(Settings):
    """A stretch of training with a learning rate of its own."""

    epochs: Count
    """Length of the stage. If the recipe's `epochs` is set, the stages are stretched to it."""
    rate: Positive
    """Peak learning rate of the stage."""


class Further(Settings):
    """More training for a finished member, with a fresh optimiser."""

    length: Positive = 0.2
    """Its epochs, as a share of the recipe's, rounded up."""
    rate_factor: Positive = 0.2
    """Its learning rate, as a multiple of the last stage's."""


class Pseudo(Further):
    """Training on an ensemble's own labels, with `--pseudo-label`."""

    confidence: Share = 0.95
    """The probability that the ensemble must give a label for it to be used."""


class Recipe(Settings):
    """All that decides what an ensemble learns from its data."""

    members: Annotated[int, Field(ge=1, le=1000)] = 5
    """Number of networks in the ensemble."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Source of all randomness except the split, which is the same for every seed."""
    validation: NonNegative | Literal["auto", "supplied"] = "auto"
    """Images held out: a fraction or a count. `auto` takes the data's own validation split, or
    else a tenth, up to 3,000."""
    folds: Annotated[int, Field(ge=0, le=1000)] = 0
    """Train one member on each of this many folds, in place of `members` and `validation`."""
    refit: bool = False
    """End with the `closing` stage, on all the labelled images."""
    keep: Literal["last", "best"] = "last"
    """Which epoch's weights to keep: `best` has the lowest validation loss."""

    epochs: Count | Auto = "auto"
    """Number of epochs, not counting the closing stage. `auto` follows `stages` or `passes`."""
    passes: Positive = 15
    """How often a member sees each image of a set of 60,000. Smaller sets get more passes, and
    larger ones fewer."""
    copies: Count | Auto = "auto"
    """How often each image appears in an epoch. `auto` is 1 unless `epochs` is `auto` too and the
    set is small."""
    batch_size: Annotated[int, Field(ge=2, le=65_536)] | Auto = "auto"
    """Images in a step. `auto` is a power of two, from 32 to 256, for about 1,000 steps."""
    stages: tuple[Stage, ...] = ()
    """Stages with learning rates of their own, in place of one stage at `optimizer.rate`."""

    network: Networks = ("compact 32",)
    """A list of layers, `compact WIDTH`, or `module:Class`. Members take several in turn."""
    dropout: BelowOne = 0.2
    """Rate of each `dropout` layer that names none."""
    initialisation: Literal["torch", "keras"] = "torch"
    """`keras` has Glorot weights, zero biases, and Keras's batch norm epsilon and decay."""
    normalisation: Literal["standard", "unit"] = "standard"
    """`standard` uses the training split's mean and deviation; `unit` divides by 255."""
    label_smoothing: BelowOne = 0.1
    """Share of each target that is spread over all classes."""

    optimizer: Optimizer = Optimizer()
    augment: Augment = Augment()
    closing: Further = Further()
    pseudo: Pseudo = Pseudo()
    search: dict[str, tuple[Value, ...]] = {}
    """What `rayens tune` searches, by dotted name: `[LOW, HIGH]`, `["log", LOW, HIGH]` or
    `["choice", VALUE, ...]`. If empty: dropout and augmentation, as far as the recipe has them."""

    @field_validator("network")
    @classmethod
    def _readable(cls, networks: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(check_network(network) for network in networks)

    @field_validator("validation")
    @classmethod
    def _fraction_or_count(cls, value: float | str) -> float | str:
        if isinstance(value, float) and value > 1 and not value.is_integer():
            raise ValueError("should be a fraction below 1, or a whole number of images")
        return value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.folds == 1:
            raise ValueError("folds should be 2 or more, or 0 for none")
        return self

    def identity(self) -> dict[str, Any]:
        """The settings on which one member's weights depend."""
        return self.model_dump(mode="json", exclude={"members", "search"})

    def network_of(self, member: int) -> str:
        return self.network[member % len(self.network)]

    def fold_of(self, member: int) -> int:
        """The fold that a member holds out. A plain validation split is fold 0."""
        return member if self.folds else 0
