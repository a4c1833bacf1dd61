"""What a network must know about its training data in order to be given more of the same."""

from pydantic import BaseModel, ConfigDict


class Schema(BaseModel):
    """Stored in every member's file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    shape: tuple[int, int, int]  # channels, height, width
    classes: tuple[str, ...]  # the user's own labels, in the order of the network's outputs
