"""Finished members together: loading, averaging and scoring them. Nothing here needs Ray."""

from rayens.ensemble.ensemble import Ensemble
from rayens.ensemble.evaluation import Evaluation
from rayens.ensemble.member import Member

__all__ = ["Ensemble", "Evaluation", "Member"]
