from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from rich.console import Console

import rayens
from rayens.cli import options
from rayens.cli.evaluate import describe_scores
from rayens.cli.output import show, working
from rayens.cli.progress import training_display
from rayens.compute import Compute
from rayens.schema import Layout
from rayens.storage import Location

if TYPE_CHECKING:
    from rayens.workflows.train import TrainResult


def train(
    data: options.Data,
    /,
    *,
    recipe: str | None = None,
    out: str | None = None,
    members: int | None = None,
    epochs: options.Epochs = None,
    seed: int | None = None,
    validation: options.Validation = None,
    folds: int | None = None,
    refit: Annotated[bool | None, Parameter(negative="--no-refit")] = None,
    changes: options.Changes = None,
    tune: int | None = None,
    labels: options.Labels = None,
    test: str | None = None,
    test_labels: str | None = None,
    sample_submission: str | None = None,
    pseudo_label: str | None = None,
    checkpoints: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    trust_code: options.TrustCode = False,
    layout: options.Reading = Layout(),
    compute: options.Where = Compute(),
    json: options.Json = False,
) -> None:
    """Train an ensemble, score it, and write a submission. The same command resumes it.

    Example: `rayens train digit-recognizer/ --recipe fast --refit`

    Args:
        recipe: A built-in recipe's name, or a TOML file. The default is standard.
        out: The run's folder or storage URI. The default is runs/DATA-RECIPE.
        members: Networks in the ensemble. More can be added to a finished run.
        seed: The source of all randomness.
        folds: Train a member on each of this many folds, and score out of fold.
        refit: Finish on all the labelled images, the validation split included.
        tune: First search dropout and augmentation with Ray Tune, in this many trials.
        test: Test images, if they are not with the training images.
        test_labels: A file of labels for the test images.
        sample_submission: A file whose header, ids and order the submission follows.
        pseudo_label: Unlabelled images: the finished ensemble labels them and trains further.
        checkpoints: The ensemble for --pseudo-label. Without it, one is trained first.
    """
    with working(), training_display() as watch:
        result = rayens.train(
            data,
            labels=labels,
            test=test,
            test_labels=test_labels,
            sample_submission=sample_submission,
            layout=layout,
            recipe=recipe,
            members=members,
            epochs=epochs,
            seed=seed,
            validation=validation,
            folds=folds,
            refit=refit,
            settings=options.parse_changes(changes),
            tune=tune,
            pseudo_label=pseudo_label,
            checkpoints=checkpoints or (),
            trust_code=trust_code,
            out=out,
            watch=watch,
            **asdict(compute),
        )
    show(result, _describe, json)


def _describe(result: "TrainResult", console: Console) -> None:
    splits = {"validation": result.validation, "test": result.test}
    if scores := {name: score for name, score in splits.items() if score}:
        describe_scores(scores, console)
    else:
        console.print("There is no score: no labelled images were held out.")
    console.print(f"Trained on {result.images_seen:,} images in {result.seconds:,.0f} s.")
    for name in ("report.html", "out-of-fold.csv", "submission.csv"):
        if name in result.files:
            console.print(f"Wrote {Location.of(result.run) / name}")
    console.print(f"The run is in {result.run}")
