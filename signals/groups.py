"""What a feature group gives the engine.

`prepare(view)` runs once a decision, on that decision's as-of view, and its result is kept.
`fit(documents, view)` runs at each refit on the training events' documents, and returns a function
from documents to their event features. A group that learns nothing is just its `prepare` function.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

Encoder = Callable[[Sequence[Any]], pd.DataFrame]


@dataclass(frozen=True)
class Prepared:
    rows: pd.DataFrame | None = None  # by asset; NaN where unknown
    events: pd.DataFrame | None = None  # a row an event, in the order of `view.texts()`
    documents: Sequence[Any] | None = None  # an item an event, for `fit`
    winsorise: bool = False
