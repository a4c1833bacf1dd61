"""A recipe's accuracy over consecutive seeds, and its cost beside the reference cost.

    .venv/bin/python benchmarks/reference.py DATA RECIPE SEEDS [train's options]

The reference cost is Keras's for the `classic` recipe's 36.3 million images, timed for each seed.
"""

import sys
import tempfile
from statistics import mean

from measure import machine, rayens
from peers import keras_rate

REFERENCE_IMAGES = 36.3e6


def main(data: str = "mnist", recipe: str = "standard", seeds: str = "1", *options: str) -> None:
    print(machine())
    accuracies, shares = [], []
    for seed in range(int(seeds)):
        reference = REFERENCE_IMAGES / keras_rate()
        with tempfile.TemporaryDirectory() as out:
            flags = "--recipe", recipe, "--seed", seed, "--device=cpu", "--out", out
            run = rayens("train", data, *flags, *options)
        test = run.result["test"]
        accuracies.append(test["accuracy"])
        shares.append(run.cpu_seconds / reference)
        print(
            f"seed {seed}: {test['accuracy']:.2%}, with members' errors "
            f"{[member['errors'] for member in test['members']]}; {run.cpu_seconds:,.0f} "
            f"core-seconds in {run.seconds:,.0f} s, against a reference of {reference:,.0f}"
        )
    print(f"{recipe}: {mean(accuracies):.3%} for 1/{1 / mean(shares):.0f} of the reference cost")


if __name__ == "__main__":
    main(*sys.argv[1:])
