"""Train ensembles of small image classifiers, on one machine or a Ray cluster."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rayens.errors import InputError, TrainingError

if TYPE_CHECKING:
    from rayens.ensemble import Ensemble
    from rayens.recipes import Recipe, load_recipe
    from rayens.schema import Layout
    from rayens.workflows.compare import compare
    from rayens.workflows.evaluate import evaluate
    from rayens.workflows.export import export
    from rayens.workflows.inspect import inspect
    from rayens.workflows.predict import predict
    from rayens.workflows.preview import preview
    from rayens.workflows.train import train
    from rayens.workflows.tune import tune

__all__ = [
    "Ensemble",
    "InputError",
    "Layout",
    "Recipe",
    "TrainingError",
    "compare",
    "evaluate",
    "export",
    "inspect",
    "load_recipe",
    "predict",
    "preview",
    "train",
    "tune",
]
_HOMES = {"Ensemble": "ensemble", "Layout": "schema", "Recipe": "recipes", "load_recipe": "recipes"}


def __getattr__(name: str) -> Any:
    """Import on first use: torch takes a second, and `rayens --help` needs none of it."""
    if name not in __all__:
        raise AttributeError(f"module 'rayens' has no attribute {name!r}")
    return getattr(import_module(f"rayens.{_HOMES.get(name, f'workflows.{name}')}"), name)
