"""How fast, and in how much memory, rayens reads a Kaggle train.csv, beside pandas.read_csv.

    python benchmarks/loading.py [--rows 42000] [--repeats 3]

The files repeat the real digits of mnist-5k. Each reading has a fresh process, and its clocks
start after the imports. Peak memory is read from /proc, so this runs on Linux.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

PIXELS = 28 * 28


def write_table(path: Path, rows: int) -> None:
    from rayens.data import read_dataset

    digits = read_dataset("mnist-5k").train
    assert digits.labels is not None
    lines = [
        ",".join(map(str, [label, *image.ravel().tolist()])) + "\n"
        for label, image in zip(digits.labels, digits.images, strict=True)
    ]
    with path.open("w") as file:
        file.write(",".join(["label", *(f"pixel{i}" for i in range(PIXELS))]) + "\n")
        file.writelines(islice(cycle(lines), rows))


def memory(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def read_once(reader: str, path: str) -> dict[str, float]:
    if reader == "pandas":
        from pandas import read_csv as read
    else:
        from rayens.data import read_dataset as read

    before, cpu, wall = memory("VmRSS"), time.process_time(), time.perf_counter()
    read(path)
    return {
        "cpu": time.process_time() - cpu,
        "wall": time.perf_counter() - wall,
        "peak": memory("VmHWM") - before,
    }


def in_fresh_process(reader: str, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--once", reader, str(path)]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


def compare(rows: int, repeats: int) -> None:
    cases = [("pandas", rows), ("rayens", rows), ("rayens", 10 * rows)]
    with tempfile.TemporaryDirectory() as folder:
        paths = {count: Path(folder, f"{count}.csv") for count in (rows, 10 * rows)}
        for count, path in paths.items():
            write_table(path, count)
        rounds = [[in_fresh_process(name, paths[n]) for name, n in cases] for _ in range(repeats)]
    peer, small, large = results = [
        {key: median(reading[key] for reading in readings) for key in readings[0]}
        for readings in zip(*rounds, strict=True)
    ]
    for (name, count), result in zip(cases, results, strict=True):
        print(
            f"{name} {count:>8,} rows: {result['cpu']:5.2f} s CPU, {result['wall']:5.2f} s wall, "
            f"peak {result['peak'] / (count * PIXELS):4.1f}× the pixels"
        )
    for clock in ("cpu", "wall"):
        print(
            f"{clock}: {peer[clock] / small[clock]:.1f}× as fast as pandas; "
            f"ten times the rows take {large[clock] / small[clock]:.1f}× as long"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=42_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        print(json.dumps(read_once(*options.once)))
    else:
        compare(options.rows, options.repeats)
