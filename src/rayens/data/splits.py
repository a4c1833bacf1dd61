"""Which labelled images are held out, and from whom. This comes before any augmentation."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rayens.data import Dataset, Split, targets
from rayens.data.dataset import Hashes, Pixels
from rayens.errors import InputError
from rayens.recipes import Recipe
from rayens.schema import Schema

NO_FOLD = -1
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Examples:
    """All the images that members learn from or are validated on."""

    schema: Schema
    images: Pixels
    targets: Integers
    hashes: Hashes
    folds: Integers  # the fold that holds each image out; a plain validation split is fold 0
    pseudo_labelled: int = 0  # the last images, whose targets are an ensemble's guesses

    def __len__(self) -> int:
        return len(self.images)

    @cached_property
    def fingerprint(self) -> str:
        """Of the images, their labels and their split."""
        digest = blake2b(repr((self.schema.shape, self.schema.classes)).encode(), digest_size=16)
        digest.update(np.stack([self.hashes, self.targets, self.folds]).astype("<i8").tobytes())
        return digest.hexdigest()

    def rows(self, held_out: int | None) -> NDArray[np.intp]:
        """The images to train on: all but one fold."""
        return np.arange(len(self)) if held_out is None else np.flatnonzero(self.folds != held_out)

    def trained_on(self, held_out: int | None) -> Hashes:
        """The sorted hashes of those images, as far as their labels are true ones."""
        rows = self.rows(held_out)
        return np.sort(self.hashes[rows[rows < len(self) - self.pseudo_labelled]])

    def validation(self) -> Split | None:
        """The images that some member holds out."""
        rows = np.flatnonzero(self.folds != NO_FOLD)
        return self.split(rows, "the validation split") if len(rows) else None

    def split(self, rows: NDArray[np.intp], origin: str) -> Split:
        """These images, with their row numbers, from 1, as ids."""
        labels = np.array(self.schema.classes)[self.targets[rows]]
        return Split(self.images[rows], labels, (rows + 1).astype(str), origin)

    def with_pseudo_labels(self, split: Split, guesses: Integers) -> Self:
        """With these images added, except any whose true label is known."""
        new = ~np.isin(split.hashes, self.hashes)
        return replace(
            self,
            images=np.concatenate([self.images, split.images[new]]),
            targets=np.concatenate([self.targets, guesses[new]]),
            hashes=np.concatenate([self.hashes, split.hashes[new]]),
            folds=np.concatenate([self.folds, np.full(new.sum(), NO_FOLD)]),
            pseudo_labelled=int(new.sum()),
        )


def split_examples(dataset: Dataset, recipe: Recipe) -> Examples:
    """Hold out what the recipe asks for. The choice is the same for every seed."""
    splits = [dataset.train, *([dataset.validation] if dataset.validation else [])]
    images = np.concatenate([each.images for each in splits]) if splits[1:] else splits[0].images
    classes = np.concatenate([targets(each, dataset.schema.classes) for each in splits])
    hashes = np.concatenate([each.hashes for each in splits])

    # Copies of one image stay together, so that none is both trained on and scored. The order
    # of their hashes is a shuffle that depends on no seed and on no row order.
    _, first, original = np.unique(hashes, return_index=True, return_inverse=True)
    if recipe.folds:
        folds = _stratified_folds(classes[first], recipe.folds)
    elif isinstance(recipe.validation, str) and dataset.validation:
        folds = np.where(first >= len(dataset.train), 0, NO_FOLD)
    elif recipe.validation == "supplied":
        raise InputError(f'validation = "supplied", but {dataset.name} has no validation split.')
    else:
        folds = _stratified_holdout(classes[first], recipe.validation)
    return Examples(dataset.schema, images, classes, hashes, folds[original])


def _stratified_holdout(classes: Integers, size: float | str) -> Integers:
    """Each class gives its share, and always keeps an image to train on."""
    order = np.argsort(classes, kind="stable")
    counts = np.bincount(classes)
    class_size = counts[classes[order]]
    rank = np.arange(len(order)) - (counts.cumsum() - counts)[classes[order]]
    spare = rank < class_size - 1
    candidates = order[spare][np.argsort(((rank + 0.5) / class_size)[spare], kind="stable")]

    if isinstance(size, str):
        count = min(len(classes) // 10, 3000, len(candidates))
    else:
        count = int(size) if size >= 1 or size == 0 else max(1, round(size * len(classes)))
    if count > len(candidates):
        raise InputError(
            f"--validation {size:g} would hold out {count:,} of {len(classes):,} distinct images. "
            f"At most {len(candidates):,} can be, since each class keeps one to train on."
        )
    folds = np.full(len(classes), NO_FOLD)
    folds[candidates[:count]] = 0
    return folds


def _stratified_folds(classes: Integers, count: int) -> Integers:
    if count > len(classes) // 2:
        raise InputError(f"--folds {count} needs {2 * count} distinct images, not {len(classes)}.")
    folds = np.empty(len(classes), np.int64)
    folds[np.argsort(classes, kind="stable")] = np.arange(len(classes)) % count
    return folds
