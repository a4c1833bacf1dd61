"""What a search costs, and what its recipe gains on the test set.

    .venv/bin/python benchmarks/tuning.py DATA WORK_FOLDER [cost] [gain]

A search that WORK_FOLDER holds already is not timed again, so `cost` needs a new folder.
"""

import statistics
import sys
from pathlib import Path

from measure import machine, rayens

SEEDS = 3


def main(data: str, work: Path, parts: list[str]) -> None:
    tune = ["tune", data, "--recipe", "fast", "--trials", 20]
    search = rayens(*tune, "--out", work / "search")
    print(f"{machine()}\nTrial {search.result['winner']} wins: {search.result['changes']}")
    if "cost" in parts:
        overhead = 1 - search.result["training_cpu_seconds"] / search.cpu_seconds
        print(f"Search: {search.cpu_seconds:.0f} core-seconds, {overhead:.0%} of them not training")
        spent = search.cpu_by_process.most_common()
        print("  " + ", ".join(f"{name} {seconds:.1f}" for name, seconds in spent if seconds > 0.5))
        full = rayens(*tune, "--no-stop-early", "--out", work / "full").cpu_seconds
        print(f"Every trial to its end: {full:.0f}. Ratio: {search.cpu_seconds / full:.2f}")
    if "gain" in parts:
        tuned = {"tuned": search.result["recipe"]} if search.result["winner"] else {}
        for name, recipe in ({"untouched": "fast"} | tuned).items():
            runs = [
                rayens(
                    "train", data, "--recipe", recipe, "--seed", n, "--out", work / f"{name}-{n}"
                )
                for n in range(SEEDS)
            ]
            errors = [run.result["test"]["errors"] for run in runs]
            print(f"{name}: test errors {errors}, mean {statistics.mean(errors):.1f}")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:] or ["cost", "gain"])
