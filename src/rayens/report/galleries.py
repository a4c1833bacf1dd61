"""The images that the report shows, and what it says under each."""

import io
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rayens.augment.samples import distorted_copies
from rayens.data import Split
from rayens.ensemble.metrics import probability_of
from rayens.ensemble.votes import Votes
from rayens.recipes import Recipe

MOST_MISTAKES = 120
_ROW = 20  # cards in the other galleries
_LONGEST_SIDE = 96  # pixels; larger images are scaled down
_DOUBT = 0.1  # a label is suspect only if the ensemble gives it less than this
_ORIGINALS, _COPIES = 5, 7


@dataclass(frozen=True)
class Card:
    picture: str  # a data URI
    name: str  # the image's id, or its place in the split
    truth: str | None
    prediction: str
    confidence: float
    votes: dict[str, list[int]]  # the members that chose each label, the most chosen first


def mistakes(votes: Votes) -> list[Card]:
    """The most confident first; of very many, an even sample."""
    wrong = np.flatnonzero(votes.predictions != votes.targets)
    wrong = wrong[np.argsort(-votes.probabilities.max(axis=1)[wrong], kind="stable")]
    return _cards(votes, _spread(wrong, MOST_MISTAKES))


def suspects(splits: Mapping[str, Votes]) -> dict[str, list[Card]]:
    """By split, the images to which every voting member gives one and the same other label."""
    found = {}
    for name, votes in splits.items():
        given = probability_of(votes.probabilities, votes.targets)
        unanimous = ((votes.choices == votes.predictions) | ~votes.counted).all(axis=0)
        wrong = (votes.predictions != votes.targets) & (votes.targets >= 0)
        confidence = votes.probabilities.max(axis=1)
        rows = np.flatnonzero(wrong & unanimous & (given < _DOUBT) & (confidence > 0.5))
        if len(rows):
            found[name] = _cards(votes, rows[np.argsort(given[rows], kind="stable")[:_ROW]])
    return found


def samples(votes: Votes) -> list[Card]:
    return _cards(votes, _spread(np.arange(len(votes.split)), _ROW))


def least_certain(votes: Votes) -> list[Card]:
    return _cards(votes, np.argsort(votes.probabilities.max(axis=1), kind="stable")[:_ROW])


def distortions(split: Split, recipe: Recipe) -> list[list[str]]:
    """Rows of pictures: an image, then copies of it as training distorts them."""
    images = split.images[_spread(np.arange(len(split)), _ORIGINALS)]
    rows = zip(images, distorted_copies(images, recipe, _COPIES), strict=True)
    return [[_data_uri(each) for each in (image, *row)] for image, row in rows]


def _spread(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def _cards(votes: Votes, rows: Iterable[int]) -> list[Card]:
    split, classes = votes.split, votes.ensemble.schema.classes
    cards = []
    for row in rows:
        voters: dict[str, list[int]] = {}
        for member in np.flatnonzero(votes.counted[:, row]).tolist():
            voters.setdefault(classes[votes.choices[member, row]], []).append(member)
        card = Card(
            _data_uri(split.images[row]),
            name=str(row + 1 if split.ids is None else split.ids[row]),
            truth=None if split.labels is None else str(split.labels[row]),
            prediction=classes[votes.predictions[row]],
            confidence=float(votes.probabilities[row].max()),
            votes=dict(sorted(voters.items(), key=lambda item: -len(item[1]))),
        )
        cards.append(card)
    return cards


def _data_uri(image: NDArray[np.uint8]) -> str:
    picture = Image.fromarray(image.transpose(1, 2, 0) if len(image) == 3 else image[0])
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    content = io.BytesIO()
    picture.save(content, "png")
    return f"data:image/png;base64,{b64encode(content.getvalue()).decode()}"
