"""Options that several commands share."""

import tomllib
from typing import Annotated, Any

from cyclopts import Parameter

from rayens.compute import Compute, DeviceName
from rayens.errors import InputError
from rayens.schema import Layout

Data = Annotated[
    str, Parameter(help="A folder, a file, a URI, or mnist, fashion-mnist, kmnist or mnist-5k.")
]
Labels = Annotated[str | None, Parameter(help="A file of labels, if the images come without.")]
Reading = Annotated[Layout, Parameter(name="*", group="Reading the data")]
Checkpoints = Annotated[
    list[str], Parameter(consume_multiple=True, help="Run folders or members' files.")
]
TrustCode = Annotated[
    bool, Parameter(help="Import the Python module that a checkpoint names as its network.")
]
RecipeName = Annotated[str, Parameter(help="A built-in recipe's name, or a TOML file.")]
Device = Annotated[DeviceName, Parameter(help="auto takes a GPU if there is one.")]
Json = Annotated[bool, Parameter(help="Print one JSON object, and all else on stderr.")]
Where = Annotated[Compute, Parameter(name="*", group="Where to train", negative=None)]
Changes = Annotated[
    list[str] | None,
    Parameter(name="--set", help="Change any setting: --set augment.rotation=5. Repeatable."),
]
Epochs = Annotated[int | None, Parameter(help="Epochs, not counting a closing stage.")]
Validation = Annotated[
    float | None, Parameter(help="Images to hold out: a fraction, or a count. 0 for none.")
]


def parse_changes(changes: list[str] | None) -> dict[str, Any]:
    """A value is TOML, or else plain text."""
    settings = {}
    for change in changes or []:
        name, equals, text = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} should read NAME=VALUE.")
        try:
            settings[name.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            settings[name.strip()] = text.strip()
    return settings
