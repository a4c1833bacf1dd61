"""Search dropout and augmentation for a data set, on its validation split alone."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any, Unpack

from pydantic import BaseModel

from rayens.compute import Compute, ComputeOptions
from rayens.data import Dataset, Labels, Layout, Source, read_dataset
from rayens.errors import InputError, TrainingError
from rayens.recipes import Recipe, RecipeSource, flatten, load_recipe, recipe_name, to_toml
from rayens.recipes.space import Changes, search_space, search_table
from rayens.run import exclusive
from rayens.storage import Location, PathLike
from rayens.training.events import Trial, Watcher
from rayens.workflows.preparing import output_folder, prepare
from rayens.workflows.search import Contender, Search, winner

_TRIALS = 20
_RESULTS = ("best.toml", "trials.csv", "search.png")


class TuneResult(BaseModel):
    out: str
    recipe: str  # best.toml
    seconds: float
    training_cpu_seconds: float  # what all trials spent on training itself
    winner: int  # a trial's number; 0 means that nothing beat the untouched recipe
    changes: Changes
    contenders: list[Contender]
    trials: list[Trial]  # the best first

    def verdict(self) -> str:
        if not self.winner:
            return "Nothing clearly beats the untouched recipe, so it is kept."
        settings = Trial(number=self.winner, changes=self.changes).settings()
        return f"Trial {self.winner} wins: {settings}."


def tune(
    data: Source,
    *,
    labels: Labels | None = None,
    layout: Layout = Layout(),
    recipe: RecipeSource = "standard",
    epochs: int | None = None,
    seed: int | None = None,
    validation: float | None = None,
    settings: Mapping[str, Any] | None = None,
    trials: int | None = None,
    minutes: float | None = None,
    learning_rate: bool = False,
    stop_early: bool = True,
    out: PathLike | None = None,
    watch: Watcher = lambda trial: None,
    **compute_options: Unpack[ComputeOptions],
) -> TuneResult:
    """Search, or resume the search in `out`, and write the best recipe to `out/best.toml`.

    The arguments are the options of `rayens tune`. `watch` is called with each trial's news.
    """
    compute = Compute(**compute_options | {"engine": "ray"})
    flags = {"epochs": epochs, "seed": seed, "validation": validation}
    chosen = load_recipe(load_recipe(recipe, settings), flags)
    chosen = chosen.model_copy(update={"search": search_table(chosen, learning_rate)})
    dataset = read_dataset(data, labels=labels, layout=layout, with_test=False)
    folder = output_folder(out, f"{dataset.name}-{recipe_name(recipe)}-search")
    return run_search(dataset, chosen, folder, compute, watch, trials, minutes, stop_early)


def run_search(
    dataset: Dataset,
    recipe: Recipe,
    folder: Location,
    compute: Compute,
    watch: Watcher,
    trials: int | None,
    minutes: float | None = None,
    stop_early: bool = True,
) -> TuneResult:
    started, space = perf_counter(), search_space(recipe)
    if (trials is not None and trials < 2) or (minutes is not None and not minutes > 0):
        raise InputError("A search needs 2 or more trials, and more than 0 minutes.")
    trials = trials or (None if minutes else _TRIALS)
    single = {"members": 1, "folds": 0, "refit": False, "validation": recipe.validation or "auto"}
    trial_recipe = load_recipe(recipe, single)
    examples = prepare(dataset, trial_recipe).examples
    if not examples.validation():
        raise InputError(f"{dataset.name} has too few images to hold any out for a search.")
    search = Search(
        fingerprint=examples.fingerprint,
        recipe=trial_recipe.identity(),
        space={name: list(entry) for name, entry in search_table(recipe).items()},
    )

    with exclusive(folder):
        file, names = folder / "search.json", set(folder.names())
        if file.name not in names and (taken := names.intersection(_RESULTS)):
            raise InputError(f"A search would replace {folder / min(taken)}. Choose another --out.")
        search = search.resumed_from(file)
        earlier, used = search.searched(), search.seconds
        for trial in earlier:
            watch(trial)

        def record(trial: Trial) -> None:
            if trial.status != "running" and trial not in search.trials:
                search.trials.append(trial)
                search.seconds = used + perf_counter() - started
                file.write(search.model_dump_json().encode())
            watch(trial)

        def unconfirmed() -> list[Trial]:
            return [each for each in search.confirmations() if each.status == "running"]

        untouched = [] if any(each.number == 0 for each in earlier) else [Trial(number=0)]
        proposals = trials and max(0, trials - len(earlier) - len(untouched))
        seconds = minutes and minutes * 60 - used
        if seconds is not None and seconds <= 0:
            proposals, seconds = 0, None
        if untouched or proposals != 0 or unconfirmed():
            from rayens.distributed.cluster import ray_session
            from rayens.distributed.tuning import Tuning

            with ray_session(recipe.network):
                tuning = Tuning(trial_recipe, space, examples, compute)
                tuning.run(record, untouched, earlier, proposals, seconds, stop_early)
                if not any(each.number == 0 for each in search.trials):  # Time ran out on it.
                    tuning.run(record, [Trial(number=0)])
                _raise_if_all_failed(search.trials, file)
                tuning.run(record, unconfirmed())
        _raise_if_all_failed(search.confirmations(), file)
        return _conclude(search, recipe, folder, perf_counter() - started)


def _raise_if_all_failed(trials: list[Trial], file: Location) -> None:
    if all(trial.error for trial in trials):
        file.delete()  # Nothing in it is worth resuming, and a corrected recipe needs the folder.
        raise TrainingError(f"All {len(trials)} trials failed. The first: {trials[0].error}.")


def _conclude(search: Search, recipe: Recipe, folder: Location, seconds: float) -> TuneResult:
    from rayens.report.search import plot_search

    if not (contenders := search.contenders()):
        raise TrainingError(
            f"No recipe got through its confirmation. See {folder / 'search.json'}."
        )
    best = winner(contenders)
    (folder / "trials.csv").write(search.table())
    plot = plot_search(search.searched(), list(search.space), flatten(recipe.model_dump()))
    (folder / "search.png").write(plot)
    (folder / "best.toml").write(to_toml(load_recipe(recipe, best.changes)).encode())
    return TuneResult(
        out=str(folder),
        recipe=str(folder / "best.toml"),
        seconds=seconds,
        training_cpu_seconds=sum(trial.cpu_seconds for trial in search.trials),
        winner=best.trial,
        changes=best.changes,
        contenders=contenders,
        trials=[each.model_copy(update={"likelihoods": []}) for each in search.searched()],
    )
