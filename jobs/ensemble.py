#!/usr/bin/env python3
"""`rayens train --engine ray`, as a Ray job.

    ray job submit jobs/ensemble.py
    ray job submit -- jobs/ensemble.py DATA [train's options]

Without DATA it trains on mnist-5k. Results go under ~/rayens on the head.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    # A cluster needs only the libraries: the package comes with the job.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
    os.environ.setdefault("RAYENS_HOME", "~/rayens")

    from rayens.cli.job import main

    main(sys.argv[1:])
