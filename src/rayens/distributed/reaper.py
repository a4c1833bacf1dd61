"""Clears away a private Ray whose driver was killed: `reaper.py FOLDER PID...`.

Ray's agents would otherwise hold their ports for a minute or more. The driver's death shows as
the end of this script's standard input.
"""

import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil


def end_processes(processes: Iterable[psutil.Process]) -> None:
    processes = list(processes)
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, timeout=2)


if __name__ == "__main__":
    folder, *pids = sys.argv[1:]
    watched = [each for each in psutil.process_iter() if str(each.pid) in pids]
    sys.stdin.read()
    end_processes(watched)
    shutil.rmtree(folder, ignore_errors=True)
