"""The report: one HTML page that needs no network and runs no script."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from rayens.data import Split
from rayens.ensemble import Ensemble, Evaluation
from rayens.ensemble.stored import runs_of
from rayens.ensemble.votes import Votes
from rayens.report import charts, galleries, provenance
from rayens.report.confusion import confusion

_TEMPLATES = Environment(
    loader=PackageLoader("rayens.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["percent"] = lambda share, places=2: (
    "–" if share is None else f"{share:.{places}%}"
)


def render_report(
    ensemble: Ensemble,
    votes: Mapping[str, Votes],
    scores: Mapping[str, Evaluation],
    training: Split | None = None,
    facts: Mapping[str, str] | None = None,
) -> bytes:
    """The page for the votes on each named split, and the scores of those that have labels.

    The last score gets the headline and the closer look.
    """
    main = next(reversed(list(scores)), None)
    unlabelled = next((each for name, each in votes.items() if name not in scores), None)
    origins = provenance.origins(ensemble)
    recipe = origins[0].recipe
    originals = training or next((each.split for each in votes.values()), None)
    page = _TEMPLATES.get_template("report.html").render(
        title=" + ".join(run.folder.name for run in runs_of(ensemble)) or "Ensemble",
        ensemble=ensemble,
        scores=scores,
        main=main,
        size=(charts.WIDTH, charts.HEIGHT),
        curves=charts.training_curves(ensemble),
        by_size=main and charts.accuracy_by_size(scores[main]),
        reliability=main and charts.reliability_diagram(votes[main]),
        confusion=main and confusion(votes[main]),
        mistakes=main and galleries.mistakes(votes[main]),
        suspects=galleries.suspects({name: votes[name] for name in scores}),
        unlabelled=unlabelled,
        samples=unlabelled and galleries.samples(unlabelled),
        least_certain=unlabelled and galleries.least_certain(unlabelled),
        distortions=originals and recipe and galleries.distortions(originals, recipe),
        origins=origins,
        facts={**(facts or {}), **provenance.machine(ensemble.members[0].device)},
    )
    return page.encode(errors="replace")  # A file's name may not be Unicode.
