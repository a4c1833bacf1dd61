"""Training as it happens: live tables in a terminal, and plain lines elsewhere."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from time import monotonic

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from rayens.cli.output import console
from rayens.training.events import Event, Notice, Progress, Queued, Saved, Trial, Watcher

_QUIET = 30  # seconds that a log may go without a line from a running member


@contextmanager
def training_display() -> Iterator[Watcher]:
    board = _Board(console(stderr=True))
    if not board.screen.is_terminal:
        yield board
        return
    with Live(board, console=board.screen, refresh_per_second=2):
        yield board


@dataclass
class _Member:
    epochs: int
    total: int
    images: int
    epoch: int = 0
    loss: float | None = None
    accuracy: float | None = None
    speed: float = 0  # images a second
    last_line: float = 0
    recent: deque[tuple[float, int]] = field(default_factory=lambda: deque(maxlen=30))

    def advance(self, event: Progress) -> None:
        self.epoch, self.images, self.loss = event.epoch, event.images, event.loss
        if not self.recent or event.images <= self.recent[-1][1]:  # It has begun, or begun again.
            self.recent.clear()
            self.last_line = monotonic()
            self.recent.append((monotonic() - event.seconds, event.images - event.shard_images))
        then, images = self.recent[0]
        self.speed = max(1, (event.images - images) / (monotonic() - then))
        self.recent.append((monotonic(), event.images))

    def figures(self) -> dict[str, str]:
        left = timedelta(seconds=round((self.total - self.images) / (self.speed or 1)))
        return {
            "epoch": f"{self.epoch}/{self.epochs}" if self.epoch else "",
            "loss": "" if self.loss is None else f"{self.loss:.4f}",
            "validation": "" if self.accuracy is None else f"{self.accuracy:.2%}",
            "images/s": f"{self.speed:,.0f}" if self.speed else "",
            "left": "done" if self.images == self.total else str(left) if self.speed else "waiting",
        }


def _trial_figures(trial: Trial) -> dict[str, str]:
    return {
        "status": trial.status + (f" at {trial.share:.0%}" if 0 < trial.share < 1 else ""),
        "loss": "" if trial.loss is None else f"{trial.loss:.4f}",
        "validation": "" if trial.accuracy is None else f"{trial.accuracy:.2%}",
        "settings": trial.error or trial.settings(),
    }


class _Board:
    def __init__(self, screen: Console) -> None:
        self.screen = screen
        self.members: dict[str, _Member] = {}
        self.trials: dict[str, Trial] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case Notice():
                self.screen.print(event.text)
            case Queued():
                self.members[event.job] = _Member(event.epochs, event.images, event.done)
                if event.done:
                    self.screen.print(f"{event.job} resumes at {event.done / event.images:.0%}.")
            case Progress():
                self.members[event.job].advance(event)
                if monotonic() > self.members[event.job].last_line + _QUIET:
                    self._log_member(event.job)
            case Saved(kind="unfinished" | "finished"):
                member = self.members[event.job]
                member.loss, member.accuracy = event.loss, event.validation_accuracy
                self._log_member(event.job)
            case Trial():
                name = f"trial {event.number}" + (f", rerun {event.member}" if event.member else "")
                if event.status != "running" and event != self.trials.get(name):
                    self._log(name, _trial_figures(event))
                self.trials[name] = event

    def _log_member(self, name: str) -> None:
        self.members[name].last_line = monotonic()
        self._log(name, self.members[name].figures())

    def _log(self, name: str, figures: dict[str, str]) -> None:
        if not self.screen.is_terminal:
            parts = [
                text if key in ("status", "settings") or text == "done" else f"{key} {text}"
                for key, text in figures.items()
            ]
            self.screen.print(f"{name}: {', '.join(p for p in parts if not p.endswith(' '))}")

    def __rich__(self) -> Table:
        table = Table("", box=None, pad_edge=False, header_style="dim")
        table.columns[0].no_wrap, rows = True, max(1, self.screen.height - 4)
        if members := list(self.members.items()):
            for column in ("", *members[0][1].figures()):
                table.add_column(column, justify="right", no_wrap=True)
            if len(members) > rows:  # Those at work come first.
                members.sort(key=lambda item: item[1].images == item[1].total)
            for name, member in members[:rows]:
                bar = ProgressBar(member.total, member.images, width=self.screen.width // 5)
                table.add_row(name, bar, *member.figures().values())
        elif trials := list(self.trials.items()):
            for column in _trial_figures(trials[0][1]):
                table.add_column(column, no_wrap=True, max_width=max(14, self.screen.width - 58))
            for name, trial in trials[-rows:]:
                table.add_row(name, *_trial_figures(trial).values())
        return table
