"""Options that several commands share."""

from typing import Annotated, Literal

from cyclopts import Parameter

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
Device = Annotated[
    Literal["auto", "cpu", "cuda", "mps"], Parameter(help="auto takes a GPU if there is one.")
]
Json = Annotated[bool, Parameter(help="Print one JSON object, and all else on stderr.")]
