"""What a command costs: the CPU time and peak memory of all its processes together."""

import json
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil


@dataclass(frozen=True)
class Cost:
    result: Any  # the JSON that the command printed
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    cpu_by_process: Counter[str]


def measure(*command: object, memory: bool = False) -> Cost:
    """Ray does not wait for its workers, so `getrusage` misses them: sample the tree instead.

    Memory is the proportional set size, which counts a shared page once. Reading it is slow.
    """
    spent: dict[psutil.Process, tuple[str, float]] = {}
    peak, started = 0, time.perf_counter()
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        root = psutil.Popen([str(word) for word in command], stdout=stdout, stderr=stderr)
        while True:
            ended, total = root.status() == psutil.STATUS_ZOMBIE, 0
            for process in [root, *root.children(recursive=True)]:
                with suppress(psutil.Error):
                    name = process.name().partition(".")[0]
                    spent[process] = name, sum(process.cpu_times()[:2])
                    total += process.memory_full_info().pss if memory else 0
            peak = max(peak, total)
            if ended:
                break
            time.sleep(0.5 if memory else 0.1)
        stdout.seek(0)
        stderr.seek(0)
        if root.wait():
            raise subprocess.SubprocessError(stderr.read().decode()[-3000:])
        result = json.load(stdout)
    by_process = Counter[str]()
    for name, seconds in spent.values():
        by_process[name] += seconds
    return Cost(result, time.perf_counter() - started, sum(by_process.values()), peak, by_process)


def rayens(*arguments: object, memory: bool = False) -> Cost:
    return measure(sys.executable, "-m", "rayens", *arguments, "--json", memory=memory)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {psutil.cpu_count()} cores"
