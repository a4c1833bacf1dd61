"""The geometry of the report's charts. `templates/parts.html` draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from rayens.ensemble import Ensemble, Evaluation
from rayens.ensemble.metrics import reliability, wilson_interval
from rayens.ensemble.votes import Votes

WIDTH, HEIGHT = 360, 240
_ACROSS, _UP = (56, WIDTH - 18), (HEIGHT - 42, 10)  # the plot's edges; labels take the rest


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    span: tuple[float, float] | None = None  # of a whisker
    remark: str = ""


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    start: int  # in pixels
    end: int

    @classmethod
    def around(cls, values: Sequence[float], unit: str, edges: tuple[int, int]) -> Self:
        """Round limits and about five ticks. `unit` is "%", "count" or "" for any number."""
        low, high = min(values), max(values)
        rough = max((high - low or abs(high) / 10 or 0.1) / 5, 1 if unit == "count" else 1e-6)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if first == last:
            first, last = (first - 1, last) if first else (0, 1)
        decimals = max(0, -math.floor(math.log10(step) + 1e-9) - 2 * (unit == "%"))
        style = f".{decimals}{'%' if unit == '%' else 'f'}"
        ticks = {each * step: format(each * step, style) for each in range(first, last + 1)}
        return cls(first * step, last * step, ticks, *edges)

    def __call__(self, value: float) -> float:
        """The value's place, in pixels."""
        share = (value - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)


@dataclass(frozen=True)
class Chart:
    title: str
    across: str  # the name of the x axis
    x: Axis
    y: Axis
    lines: list[list[Point]]
    diagonal: bool = False

    @classmethod
    def of(cls, title: str, across: str, unit: str, lines: list[list[Point]]) -> Self:
        """Values against a count."""
        points = [point for line in lines for point in line]
        x = Axis.around([point.x for point in points], "count", _ACROSS)
        y = Axis.around([y for point in points for y in point.span or [point.y]], unit, _UP)
        return cls(title, across, x, y, lines)


def training_curves(ensemble: Ensemble) -> list[Chart]:
    """One line for each member, in each chart for which there are figures."""
    histories = [member.checkpoint.header.history for member in ensemble.members]
    charts = []
    for title, field, unit in (
        ("Training loss", "loss", ""),
        ("Validation loss", "validation_loss", ""),
        ("Validation accuracy", "validation_accuracy", "%"),
    ):
        values = [[(each.epoch, getattr(each, field)) for each in own] for own in histories]
        lines = [[Point(x, y) for x, y in line if y is not None] for line in values]
        if any(lines):
            charts.append(Chart.of(title, "epoch", unit, lines))
    return charts


def accuracy_by_size(evaluation: Evaluation) -> Chart | None:
    line = [
        Point(each.members, each.accuracy, (each.lowest, each.highest), f"{each.accuracy:.2%}")
        for each in evaluation.sizes
    ]
    return Chart.of("Accuracy by ensemble size", "members", "%", [line]) if line[1:] else None


def reliability_diagram(votes: Votes) -> Chart:
    line = [
        Point(
            each.confidence,
            each.right / each.images,
            wilson_interval(each.right, each.images),
            f"{each.right:,} of {each.images:,} right, at a confidence of {each.confidence:.1%}",
        )
        for each in reliability(votes.probabilities, votes.targets)
    ]
    x, y = (Axis.around([0, 1], "%", edges) for edges in (_ACROSS, _UP))
    return Chart("Accuracy by confidence", "confidence", x, y, [line], diagonal=True)
