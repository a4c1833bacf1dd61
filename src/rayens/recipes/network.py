"""The syntax that describes a network: `conv 32 relu, pool 2, dense`."""

import re
from dataclasses import dataclass

_SYNTAX = {
    "conv": "conv WIDTH [size N] [stride N] [same]",
    "pool": "pool SIZE [stride N]",
    "pad": "pad PIXELS",
    "dense": "dense [WIDTH]",
    "dropout": "dropout [RATE]",
    "norm": "norm",
    "relu": "relu",
    "average": "average",
}
_WHOLE = r"[1-9]\d{0,3}"
_ARGUMENTS = {
    "conv": rf"(?P<amount>{_WHOLE})( size (?P<size>{_WHOLE}))?"
    rf"( stride (?P<stride>{_WHOLE}))?(?P<same> same)?",
    "pool": rf"(?P<amount>{_WHOLE})( stride (?P<stride>{_WHOLE}))?",
    "pad": rf"(?P<amount>{_WHOLE})",
    "dense": rf"(?P<amount>{_WHOLE})?",
    "dropout": r"(?P<amount>0?\.\d+|0)?",
}


@dataclass(frozen=True)
class Layer:
    text: str
    kind: str
    amount: float | None = None  # the number that follows the layer's name
    size: int = 3
    stride: int | None = None
    same: bool = False


def is_import_path(network: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", network) is not None


def check_network(network: str) -> str:
    """The description on one line, or a ValueError that says what is wrong with it."""
    network = ", ".join(
        " ".join(part.split()) for part in re.split("[,\n]", network) if part.strip()
    )
    if not is_import_path(network):
        parse_layers(fit_network(network, side=28))
    return network


def parse_layers(network: str) -> list[Layer]:
    words = " ".join(network.lower().replace(",", " ").split())
    layers = [_parse_layer(text) for text in re.split(rf" (?=(?:{'|'.join(_SYNTAX)})\b)", words)]
    dense = [layer.amount for layer in layers if layer.kind == "dense"]
    if not dense or dense[-1] is not None:
        raise ValueError("should end with `dense`, with no width: it has one output a class")
    return layers


def _parse_layer(text: str) -> Layer:
    kind, _, arguments = text.partition(" ")
    if kind not in _SYNTAX:
        raise ValueError(
            f"has no layer `{text}`. Layers are {', '.join(_SYNTAX)}; "
            "a whole network may also be `compact WIDTH` or `module:Class`"
        )
    match = re.fullmatch(_ARGUMENTS.get(kind, ""), arguments)
    if not match:
        raise ValueError(f"has `{text}`, which should read `{_SYNTAX[kind]}`")
    found = {name: value for name, value in match.groupdict().items() if value}
    return Layer(
        text,
        kind,
        amount=float(found["amount"]) if "amount" in found else None,
        size=int(found.get("size", 3)),
        stride=int(found["stride"]) if "stride" in found else None,
        same="same" in found,
    )


def fit_network(network: str, side: int) -> str:
    """Spell out `compact WIDTH` for images whose shorter side is `side`; leave others alone.

    Each block has a convolution that may halve the image, and an unpadded one. There are at least
    two blocks, and as many halvings as bring the side below 10. One more convolution ends it.
    """
    match = re.fullmatch(rf"compact ({_WHOLE})", network.lower())
    if not match:
        return network
    width, halvings = int(match[1]), ((side - 1) // 9).bit_length()
    blocks = max(halvings, 2)
    convolutions = []

    def add_unpadded(channels: int) -> None:
        nonlocal side
        convolutions.append(f"conv {channels}" if side > 3 else f"conv {channels} same")
        side -= 2 if side > 3 else 0

    for block in range(blocks):
        channels, stride = width * min(2**block, 4), ""
        if block >= blocks - halvings:
            stride, side = " stride 2" if block else " size 5 stride 2", (side + 1) // 2
        convolutions.append(f"conv {channels}{stride} same")
        add_unpadded(channels)
    add_unpadded(4 * width)
    return ", ".join([*(f"{each} norm relu" for each in convolutions), "dropout", "dense norm"])
