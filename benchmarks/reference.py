"""A rayens run beside the reference cost: Keras on the `classic` recipe's 36.3 million images.

    .venv/bin/python benchmarks/reference.py DATA [train's options]

Keras is installed into .peers on first use.
"""

import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from measure import machine, measure, rayens

HERE = Path(__file__).parent
REFERENCE_IMAGES = 36.3e6


def peers_python() -> Path:
    peers = HERE.parent / ".peers"
    python = peers / "bin" / "python"
    if not (peers / "installed").exists():
        venv.create(peers, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-qr", HERE / "peers.txt"], check=True)
        (peers / "installed").touch()
    return python


def main(arguments: list[str]) -> None:
    keras = measure(peers_python(), HERE / "keras_classic.py").result
    with tempfile.TemporaryDirectory() as folder:
        out = [] if "--out" in arguments else ["--out", folder]
        run = rayens("train", *(arguments or ["mnist"]), *out)
    reference = REFERENCE_IMAGES / keras["images_per_core_second"]
    print(machine())
    print(
        f"Keras {keras['version']}, {keras['parameters']:,} parameters: "
        f"{keras['images_per_core_second']:,.0f} images a core-second"
    )
    print(f"Reference cost: {reference:,.0f} core-seconds")
    print(f"rayens: {run.cpu_seconds:,.0f} core-seconds in {run.seconds:,.0f} s")
    if test := run.result["test"]:
        members = ", ".join(str(member["errors"]) for member in test["members"])
        print(f"Test accuracy: {test['accuracy']:.2%} (the members' errors: {members})")
    print(f"Cost: 1/{reference / run.cpu_seconds:.0f} of the reference")


if __name__ == "__main__":
    main(sys.argv[1:])
