#!/usr/bin/env python3
"""`rayens train --engine ray`, as a Ray job.

    ray job submit jobs/ensemble.py
    ray job submit -- jobs/ensemble.py DATA [train's options]

Without DATA it trains on mnist-5k. Results go under ~/rayens on the head.
"""

import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path


def switch_to_rays_python() -> None:
    """After `.venv/bin/ray start`, the `python3` on a job's PATH is still the system's."""
    ancestor = Path("/proc/self")
    while ancestor.exists():  # up to the raylet, which names its workers' interpreter
        python = re.search(r"--python_worker_command=(\S+)", (ancestor / "cmdline").read_text())
        if python and python[1] != sys.executable:
            os.execv(python[1], [python[1], *sys.argv])
        parent = (ancestor / "stat").read_text().rpartition(")")[2].split()[1]
        ancestor = Path("/proc", parent)


if __name__ == "__main__":
    if not all(map(find_spec, ("ray", "torch", "cyclopts"))):
        switch_to_rays_python()
    # A cluster needs only the libraries: the package comes with the job.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
    os.environ.setdefault("RAYENS_HOME", "~/rayens")

    from rayens.cli.job import main

    main(sys.argv[1:])
