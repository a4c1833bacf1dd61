"""How a data set is laid out, and what a network must know in order to be given more of it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


@dataclass(frozen=True)
class Layout:
    """Settles what cannot be told from the files themselves."""

    label_column: str | None = None
    """The table's column of labels: its name, its number from 1, 'first', 'last' or 'none'."""

    id_column: str | None = None
    """The table's column of ids: its name, its number from 1, 'first', 'last' or 'none'."""

    shape: str | None = None
    """The size of an image that is stored as one row, in the order stored: 28x20 (height first),
    3x32x32 or 32x32x3. Picture files are resized to it."""

    transpose: bool | None = None
    """Swap the rows and columns of stored images. By default, only EMNIST's are swapped."""

    pixel_range: tuple[float, float] | None = None
    """The stored values that mean black and white. By default, they are told from the data."""


class Look(BaseModel):
    """How images that show one figure on a plain background present it.

    Levels are grey levels, 0..255. Lengths are shares of the image's side.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    background: int
    ink: int  # the level of a typical figure's strongest pixel
    extent: float  # the longer side of a typical figure
    stroke: float  # the width of a typical stroke
    centring: Literal["mass", "box"]
    centre: tuple[float, float]  # from the top, from the left
    # The limits within which a picture already has this look:
    min_contrast: int
    min_extent: float
    max_extent: float
    min_stroke: float
    max_offset: float


class Schema(BaseModel):
    """Stored in every member's file. Only `shape` and `classes` bear on the network itself."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shape: tuple[int, int, int]  # channels, height, width
    classes: tuple[str, ...]  # the user's own labels, in the order of the network's outputs
    pixel_range: tuple[float, float] = (0.0, 255.0)  # the stored values that became 0 and 255
    transposed: bool | None = None  # whether stored images were transposed; None if nothing said
    interleaved: bool | None = None  # whether flat rows ran RGBRGB…; None if there were none
    look: Look | None = None  # None for images with no plain background, such as photographs
