"""What it takes to repeat a run: its recipes, and the versions and hardware."""

import json
import platform
import re
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from pydantic import ValidationError

from rayens.ensemble import Ensemble
from rayens.hardware import cores
from rayens.recipes import Recipe, to_toml


@dataclass(frozen=True)
class Origin:
    """Members that share their recipe and their data."""

    members: list[str]
    fingerprint: str
    recipe: Recipe | None  # None if it has settings that this version does not know
    text: str


def origins(ensemble: Ensemble) -> list[Origin]:
    found: dict[str, Origin] = {}
    # Backwards, since a run that has grown has its full number of members in its last file.
    for name, member in reversed(list(zip(ensemble.names, ensemble.members, strict=True))):
        header = member.checkpoint.header
        key = json.dumps([header.fingerprint, header.recipe | {"members": None}], sort_keys=True)
        if key not in found:
            try:
                recipe = Recipe.model_validate(header.recipe)
                found[key] = Origin([], header.fingerprint, recipe, to_toml(recipe))
            except ValidationError:
                found[key] = Origin(
                    [], header.fingerprint, None, json.dumps(header.recipe, indent=2)
                )
        found[key].members.insert(0, name)
    return list(reversed(found.values()))


def machine(device: torch.device) -> dict[str, str]:
    """The machine that makes the report."""
    facts = {
        "Versions": f"rayens {version('rayens')}, torch {torch.__version__}, "
        f"numpy {np.__version__}, Python {platform.python_version()}",
        "System": f"{platform.system()} on {platform.machine()}",
        "Processor": f"{_processor()}, {cores()} cores, {torch.backends.cpu.get_cpu_capability()}",
    }
    if device.type != "cpu":
        facts["GPU"] = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return facts


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    named = listing.is_file() and re.search(r"model name\s*: (.+)", listing.read_text())
    return named[1] if named else platform.processor() or platform.machine()
