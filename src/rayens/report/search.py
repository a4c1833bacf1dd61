"""The picture of a search: each trial's score against each setting."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

from rayens.training.events import Trial

_MARKS = {
    "stopped early": {"color": "none", "edgecolors": "#8b949e"},
    "finished": {"color": "#1f6feb"},
    "untouched": {"color": "#d1242f", "marker": "*", "s": 140},
}


def plot_search(
    trials: Sequence[Trial], names: Sequence[str], untouched: Mapping[str, Any]
) -> bytes:
    columns = min(len(names), 4)
    rows = math.ceil(len(names) / columns)
    figure = Figure(figsize=(max(5, 3 * columns), 2.5 * rows + 0.5), layout="constrained")
    for position, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, columns, position, xlabel=name, yscale="log")
        scored = [
            (each, each.changes.get(name, untouched[name])) for each in trials if not each.error
        ]
        numeric = all(isinstance(value, int | float) for _, value in scored)
        for kind, marks in _MARKS.items():
            points = [
                (value if numeric else str(value)[:16].replace("$", r"\$"), trial.loss or 0)
                for trial, value in scored
                if _kind(trial) == kind
            ]
            axes.scatter([x for x, _ in points], [y for _, y in points], label=kind, **marks)  # type: ignore[arg-type]
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(_Plain(labelOnlyBase=False, minor_thresholds=(2, 0.6)))
    figure.supylabel("validation loss")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


class _Plain(LogFormatter):
    """Labels the ticks that its parent would, as 0.3 and not 3e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def _kind(trial: Trial) -> str:
    if trial.number == 0:
        return "untouched"
    return "finished" if trial.status == "finished" else "stopped early"
