"""From a source to uint8 images: a whole data set for training, or one split for a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rayens.data import limits, scale
from rayens.data.dataset import Dataset, Pixels, Split, Stored, joined
from rayens.data.files import File
from rayens.data.labels import classes_of
from rayens.data.look import measure_look
from rayens.data.pairing import SplitName
from rayens.data.shapes import Shape, channels_first, unflatten
from rayens.data.sources import Labels, Opened, Reader, Source, is_path, open_source, relabel
from rayens.errors import InputError
from rayens.schema import Layout, Schema

INFERRED = Layout()


def read_dataset(
    source: Source,
    *,
    labels: Labels | None = None,
    test: Source | None = None,
    test_labels: Labels | None = None,
    layout: Layout = INFERRED,
    with_test: bool = True,
) -> Dataset:
    """Read the labelled training split of a source, and the splits that come with it."""
    dataset = survey(
        source,
        labels=labels,
        test=test,
        test_labels=test_labels,
        layout=layout,
        with_test=with_test,
    )
    train, classes = dataset.train, dataset.schema.classes
    for split in (train, dataset.validation):
        if split is not None and split.labels is None:
            raise InputError(
                f"{split.origin} has no labels. Give them with --labels, or name their column "
                f"with --label-column. {' '.join(split.notes)}".strip()
            )
    if len(classes) < 2:
        raise InputError(
            f"{train.origin}: every image has the label {classes[0]!r}, but training needs two "
            "classes or more. If the labels are elsewhere, use --label-column or --labels."
        )
    if len(classes) >= len(train) > 100:
        raise InputError(
            f"{train.origin}: no two images have the same label, so these look like ids. "
            "Name the labels with --label-column or --labels."
        )
    return dataset


def survey(
    source: Source,
    *,
    labels: Labels | None = None,
    test: Source | None = None,
    test_labels: Labels | None = None,
    layout: Layout = INFERRED,
    with_test: bool = True,
) -> Dataset:
    """As `read_dataset`, but for any images: they need no labels and may be of one class."""
    opened = open_source(source, with_test=with_test or test is not None)
    readers = dict(opened.splits)
    first = _first_of(opened, ("train", None, "validation", "test"))
    train, schema = _settle(readers.pop(first)(layout, labels), layout)
    validation = tested = None
    if reader := readers.get("validation"):
        validation = _conform(reader(_sized(layout, schema), None), schema, layout)
    if with_test and test is not None:
        tested = read_split(test, schema, labels=test_labels, layout=layout)
    elif with_test and (reader := readers.get("test")):
        tested = _read_test(reader, opened.sample, schema, test_labels, layout)
    elif with_test and test_labels is not None:
        raise InputError("--test-labels was given, but there are no test images. Add --test.")
    found = [split.labels for split in (train, validation) if split and split.labels is not None]
    schema = schema.model_copy(update={"classes": classes_of(found) if found else ()})
    return Dataset(opened.name, schema, train, validation, tested and replace(tested, pictures=()))


def read_split(
    source: Source, schema: Schema, *, labels: Labels | None = None, layout: Layout = INFERRED
) -> Split:
    """Read the test split of a source, or its only one, as a model of this schema needs it."""
    sources: list[Any] = [source]
    if isinstance(source, list | tuple) and all(map(is_path, source)):
        sources = list(source)
    if not sources:
        raise InputError("There are no images to read: the list is empty.")
    splits = []
    for each in sources:
        opened = open_source(each)
        reader = opened.splits[_first_of(opened, ("test", None, "validation", "train"))]
        own_labels = labels if len(sources) == 1 else None
        splits.append(_read_test(reader, opened.sample, schema, own_labels, layout))
    return splits[0] if len(splits) == 1 else relabel(_join(splits), labels, layout)


def _first_of(opened: Opened, order: Sequence[SplitName | None]) -> SplitName | None:
    return next(name for name in order if name in opened.splits)


def _read_test(
    reader: Reader, sample: File | None, schema: Schema, labels: Labels | None, layout: Layout
) -> Split:
    split = _conform(reader(_sized(layout, schema), labels), schema, layout)
    return replace(split, sample=sample and File.holding(sample.name, sample.read()))


def _sized(layout: Layout, schema: Schema) -> Layout:
    """The layout, with the size that tells a table's pixels from its other columns."""
    _, height, width = schema.shape
    if _transposed(layout, schema):
        height, width = width, height
    return replace(layout, shape=layout.shape or f"{height}x{width}")


def _transposed(layout: Layout, schema: Schema, stored: Stored | None = None) -> bool:
    known = stored.transposed if stored else None
    if layout.transpose is not None:
        return layout.transpose
    return known is not False and bool(known if schema.transposed is None else schema.transposed)


def _settle(stored: Stored, layout: Layout) -> tuple[Split, Schema]:
    """The training split decides the shape, the scale and the look of all that follows."""
    shape = Shape.parse(layout.shape) if layout.shape else stored.size and Shape(*stored.size)
    pixel_range, transposed, interleaved = scale.BYTE, None, None
    if isinstance(stored.content, tuple):
        from rayens.data.pictures import to_common_size

        images, notes = to_common_size(stored.content, shape, stored.origin)
    else:
        values, interleaved = _stack(stored, shape)
        limits.check_image(stored.origin, *values.shape[2:])
        if not stored.final:
            pixel_range = layout.pixel_range or scale.own_range(values, stored.origin)
            transposed = layout.transpose if layout.transpose is not None else stored.transposed
            transposed = transposed or layout.transpose  # Upright data says nothing of more data.
        images, notes = _finish(stored, values, pixel_range, bool(transposed))
    schema = Schema(
        shape=images.shape[1:],
        classes=(),
        pixel_range=pixel_range,
        transposed=transposed,
        interleaved=interleaved,
        look=measure_look(images),
    )
    return _split(stored, images, notes), schema


def _conform(stored: Stored, schema: Schema, layout: Layout) -> Split:
    if isinstance(stored.content, tuple):
        from rayens.data.pictures import to_schema

        split = _split(stored, *to_schema(stored.content, schema, stored.origin))
        return replace(split, pictures=stored.content)
    transposed = not stored.final and _transposed(layout, schema, stored)
    channels, height, width = schema.shape
    size = (width, height) if transposed else (height, width)
    shape = Shape.parse(layout.shape) if layout.shape else Shape(*size, channels)
    if shape.interleaved is None:
        shape = replace(shape, interleaved=schema.interleaved)
    one_image = [size, (*size, channels), (channels * height * width,)]
    if stored.content.shape in one_image or (channels > 1 and stored.content.shape == (3, *size)):
        stored = replace(stored, content=stored.content[None])
    values, _ = _stack(stored, shape)
    if values.shape[1:] != (channels, *size):
        found, needed = ("×".join(map(str, s)) for s in (values.shape[1:], schema.shape))
        raise InputError(
            f"{stored.origin} has images of {found} (channels, height, width), but the training "
            f"data has {needed}. Only picture files are resized."
        )
    if stored.final:
        pixel_range = scale.BYTE
    else:
        pixel_range = layout.pixel_range or scale.matching_range(
            values, schema.pixel_range, stored.origin
        )
    return _split(stored, *_finish(stored, values, pixel_range, transposed))


def _stack(stored: Stored, shape: Shape | None) -> tuple[NDArray[Any], bool | None]:
    values = np.asarray(stored.content)
    limits.check_size(stored.origin, len(values), values.size)
    if values.ndim == 2:
        return unflatten(values, shape, stored.origin)
    return channels_first(values, stored.origin), None


def _finish(
    stored: Stored, values: NDArray[Any], pixel_range: scale.Range, transposed: bool
) -> tuple[Pixels, list[str]]:
    images = scale.to_bytes(values, pixel_range, stored.origin)
    notes = [f"Pixels are on the scale {pixel_range[0]:g}..{pixel_range[1]:g}."]
    if transposed:
        images, notes = images.swapaxes(2, 3), [*notes, "Rows and columns are swapped."]
    return np.require(images, requirements=["C", "W"]), notes


def _split(stored: Stored, images: Pixels, notes: list[str]) -> Split:
    return Split(
        images,
        stored.labels,
        stored.ids,
        stored.origin,
        stored.id_column,
        stored.from_pictures,
        notes=(*stored.notes, *notes),
    )


def _join(splits: list[Split]) -> Split:
    if len({split.from_pictures for split in splits}) > 1:
        raise InputError("Give either picture files or tables and arrays, not both at once.")
    have_pictures = all(split.pictures for split in splits)
    return replace(
        splits[0],
        images=np.concatenate([split.images for split in splits]),
        labels=joined([split.labels for split in splits]),
        ids=joined([split.ids for split in splits]),
        origin=f"{splits[0].origin} and {len(splits) - 1} more",
        pictures=tuple(file for split in splits for file in split.pictures if have_pictures),
        sample=None,
    )
