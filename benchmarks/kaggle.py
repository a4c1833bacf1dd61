"""A full-size Digit Recognizer folder made from MNIST, and what refit and pseudo-labels gain on it.

    .venv/bin/python benchmarks/kaggle.py MNIST WORK_FOLDER

Submissions are scored against the 28,000 labels that the folder leaves out.
"""

import statistics
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import rayens

from rayens.data import read_dataset

TRAINING_ROWS, SEEDS = 42_000, 3


def write_competition(mnist: str, folder: Path) -> np.ndarray:
    """Returns the withheld labels."""
    data = read_dataset(mnist)
    pixels = np.concatenate([data.train.images, data.test.images]).reshape(-1, 784)
    labels = np.concatenate([data.train.labels, data.test.labels]).astype(int)
    table = pd.DataFrame(pixels).add_prefix("pixel")
    folder.mkdir(parents=True, exist_ok=True)
    table[TRAINING_ROWS:].to_csv(folder / "test.csv", index=False)
    table.insert(0, "label", labels)
    table[:TRAINING_ROWS].to_csv(folder / "train.csv", index=False)
    return labels[TRAINING_ROWS:]


def main(mnist: str, work: Path) -> None:
    data = work / "digit-recognizer"
    withheld = write_competition(mnist, data)

    def errors(name: str, *options: object) -> int:
        rayens("train", data, "--out", work / name, *options)
        submission = pd.read_csv(work / name / "submission.csv")
        assert list(submission) == ["ImageId", "Label"]
        assert submission["ImageId"].tolist() == list(range(1, len(withheld) + 1))
        return int((submission["Label"] != withheld).sum())

    def show(name: str, counts: list[int]) -> None:
        accuracy = 1 - statistics.mean(counts) / len(withheld)
        print(f"{name}: {accuracy:.2%}; errors {counts}", flush=True)

    show("standard", [errors("standard")])
    for variant in ("plain", "refit", "pseudo-label"):
        counts = []
        for seed in range(SEEDS):
            options = {
                "plain": [],
                "refit": ["--refit"],
                "pseudo-label": ["--pseudo-label", data, "--checkpoints", work / f"plain-{seed}"],
            }[variant]
            counts.append(errors(f"{variant}-{seed}", "--recipe", "fast", "--seed", seed, *options))
        show(f"fast, {variant}", counts)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
