"""Decorators that offer a function or class by name. They return it unchanged but for a mark."""

from typing import Any, TypeVar

Marked = TypeVar("Marked")
KIND = "__fedspeak_kind__"


def strategy(function: Marked) -> Marked:
    """`function(view, ...)` returns booleans (equal weight) or weights, by asset."""
    return _mark(function, "strategy")


def model(factory: Marked) -> Marked:
    """`factory(...)` returns an unfitted scikit-learn regressor. An estimator class is such a factory."""
    return _mark(factory, "model")


def feature_group(group: Marked) -> Marked:
    """`group(view, ...)` returns a DataFrame by asset, or a dict of numbers that describe the event.

    A class with `prepare(view)` and `fit(documents, view)` can also learn from past documents.
    """
    return _mark(group, "feature group")


def _mark(target: Any, kind: str) -> Any:
    setattr(target, KIND, kind)
    return target
