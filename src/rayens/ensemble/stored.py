"""The splits that members' runs have stored, by which a run can be scored with no data at hand."""

from dataclasses import replace
from typing import Literal

import numpy as np

from rayens.data import Split
from rayens.ensemble.ensemble import Ensemble, Progress
from rayens.ensemble.member import Member
from rayens.ensemble.votes import Votes, held_out_votes
from rayens.errors import InputError
from rayens.run import Run


def runs_of(ensemble: Ensemble) -> list[Run]:
    """The runs in whose folders the members lie, once each."""
    return list(dict.fromkeys(run for member in ensemble.members if (run := member.run)))


def stored_split(ensemble: Ensemble, name: Literal["validation", "test"]) -> Split | None:
    """The split that all the members' runs share; None if none of them has one."""
    if stray := next((member for member in ensemble.members if not member.run), None):
        raise InputError(f"{stray.location} is not in a run folder, so it needs --data.")
    first, *others = runs_of(ensemble)
    split = first.split(name)
    for other in others:
        if not _same(split, other.split(name)):
            raise InputError(
                f"The runs {first.folder} and {other.folder} have different {name} data. "
                "Say what to score them on with --data."
            )
    return split


def validation_votes(
    ensemble: Ensemble, trust_code: bool, progress: Progress | None = None
) -> Votes | None:
    """On the runs' validation split, by the members as they were when they were last validated."""
    if (split := stored_split(ensemble, "validation")) is None:
        return None
    earlier = {
        final: validated
        for run in runs_of(ensemble)
        for final, validated in zip(run.members().values(), run.validated_members(), strict=True)
        if final != validated
    }
    members = tuple(
        Member.load(earlier[each.location], each.device, trust_code)
        if each.location in earlier
        else each
        for each in ensemble.members
    )
    return held_out_votes(replace(ensemble, members=members), split, progress)


def _same(first: Split | None, second: Split | None) -> bool:
    if first is None or second is None:
        return first is second
    pairs = (first.images, second.images), (first.labels, second.labels), (first.ids, second.ids)
    return all(np.array_equal(np.asarray(one), np.asarray(other)) for one, other in pairs)
