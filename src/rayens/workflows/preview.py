"""A picture of what a recipe's augmentation does to a data set."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from rayens.augment.samples import along_alphas, distorted_copies
from rayens.data import Labels, Layout, Source, survey
from rayens.errors import InputError
from rayens.recipes import RecipeSource, load_recipe
from rayens.report.sheet import contact_sheet
from rayens.storage import Location, PathLike
from rayens.workflows.outputs import check_outputs

_ROWS, _COLUMNS = 8, 11


class Preview(BaseModel):
    out: str
    images: int


def preview(
    data: Source,
    out: PathLike,
    *,
    recipe: RecipeSource = "standard",
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: Labels | None = None,
    layout: Layout = Layout(),
) -> Preview:
    """Draw a few images, each followed by distorted copies, and then one along the range of α."""
    chosen = load_recipe(load_recipe(recipe, settings), {"seed": seed})
    if not Location.of(out).name.lower().endswith(".png"):
        raise InputError(f"--out {out} should end in .png.")
    check_outputs({"--out": out}, [data, labels, recipe])
    split = survey(data, labels=labels, layout=layout, with_test=False).train

    order = np.random.default_rng(chosen.seed).permutation(len(split))
    if split.labels is not None:  # One of each class first.
        firsts = np.sort(np.unique(split.labels[order], return_index=True)[1])
        order = np.concatenate([order[firsts], np.delete(order, firsts)])
    shown = split.take(order[:_ROWS])
    names = ["original"] * len(shown) if shown.labels is None else shown.labels.tolist()
    copies = distorted_copies(shown.images, chosen, _COLUMNS - 1)
    rows = [
        [(image, name), *((copy, "") for copy in row)]
        for image, name, row in zip(shown.images, names, copies, strict=True)
    ]
    if chosen.augment.fixed_alphas or chosen.augment.elastic_alpha:
        steps = along_alphas(shown.images[0], chosen, _COLUMNS)
        rows.append([(image, f"alpha {alpha:.3g}") for alpha, image in steps])
    Location.of(out).write(contact_sheet(rows))
    return Preview(out=str(Location.of(out)), images=len(shown))
