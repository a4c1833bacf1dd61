"""Looking at a data set before training on it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from rayens.data import Labels, Layout, Source, Split, survey
from rayens.data.labels import classes_of
from rayens.report.sheet import Cell, contact_sheet
from rayens.storage import Location, PathLike
from rayens.workflows.outputs import check_outputs

SHEET_ROWS, SHEET_COLUMNS = 50, 10


class SplitSummary(BaseModel, frozen=True):
    origin: str
    images: int
    classes: dict[str, int] | None  # label to count, in class order
    values: tuple[int, int]  # the darkest and the lightest pixel, on the scale 0..255
    duplicates: int  # images that repeat an earlier one of this split
    conflicts: int  # different images whose copies have different labels
    notes: list[str]  # how the files were understood


class OtherSplit(SplitSummary, frozen=True):
    overlap: dict[str, int]  # how many of its images each earlier split has too


class Inspection(SplitSummary, frozen=True):
    """The training split, or the only one; then the others."""

    name: str
    shape: tuple[int, int, int]  # channels, height, width
    pixel_range: tuple[float, float]  # the stored values that mean black and white
    validation: OtherSplit | None = None
    test: OtherSplit | None = None
    sheet: str | None = None


def inspect(
    data: Source,
    *,
    labels: Labels | None = None,
    test: Source | None = None,
    test_labels: Labels | None = None,
    sheet: PathLike | None = None,
    layout: Layout | None = None,
) -> Inspection:
    """Say how a data set is understood, and what is in it.

    Args:
        data, labels, test, test_labels, layout: As for `train`, but labels are optional.
        sheet: Where to draw some images of each class, as PNG.
    """
    check_outputs({"--sheet": sheet}, [data, labels, test, test_labels])
    dataset = survey(
        data, labels=labels, test=test, test_labels=test_labels, layout=layout or Layout()
    )
    earlier, others = {"train": dataset.train}, {}
    for name, split in (("validation", dataset.validation), ("test", dataset.test)):
        if split is not None:
            overlap = {
                other: int(np.isin(split.hashes, each.hashes).sum())
                for other, each in earlier.items()
            }
            others[name] = OtherSplit(**dict(_summarise(split)), overlap=overlap)
            earlier[name] = split
    if sheet:
        Location.of(sheet).write(contact_sheet(list(_examples(dataset.train))))
    return Inspection(
        **dict(_summarise(dataset.train)),
        name=dataset.name,
        shape=dataset.schema.shape,
        pixel_range=dataset.schema.pixel_range,
        validation=others.get("validation"),
        test=others.get("test"),
        sheet=str(Location.of(sheet)) if sheet else None,
    )


def _summarise(split: Split) -> SplitSummary:
    classes, conflicts = None, 0
    if split.labels is not None:
        counts = Counter(split.labels.tolist())
        classes = {label: counts[label] for label in classes_of([split.labels])}
        pairs = set(zip(split.hashes.tolist(), split.labels.tolist(), strict=True))
        conflicts = sum(count > 1 for count in Counter(image for image, _ in pairs).values())
    return SplitSummary(
        origin=split.origin,
        images=len(split),
        classes=classes,
        values=(int(split.images.min()), int(split.images.max())),
        duplicates=len(split) - len(np.unique(split.hashes)),
        conflicts=conflicts,
        notes=list(split.notes),
    )


def _examples(split: Split) -> Iterator[list[Cell]]:
    """A row for each class; with no labels, a square of the first images."""
    if split.labels is None:
        cells = [(image, str(i + 1)) for i, image in enumerate(split.images[: SHEET_COLUMNS**2])]
        for start in range(0, len(cells), SHEET_COLUMNS):
            yield cells[start : start + SHEET_COLUMNS]
        return
    for label in classes_of([split.labels])[:SHEET_ROWS]:
        rows = np.flatnonzero(split.labels == label)[:SHEET_COLUMNS]
        yield [(image, label) for image in split.images[rows]]
