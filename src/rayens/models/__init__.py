"""Networks: built from a list of layers, or imported from the user's code."""

from rayens.models.classifier import Classifier, build_classifier, check_architecture

__all__ = ["Classifier", "build_classifier", "check_architecture"]
