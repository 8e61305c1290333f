"""Does the text say anything of the returns that follow it? A score test, which fits no model."""

import json
from typing import Any

from fedspeak.common.cache import Cache
from fedspeak.common.errors import InputError
from fedspeak.common.fingerprints import code_digest
from fedspeak.data.events import no_text
from fedspeak.engine.backtest import Run
from fedspeak.engine.forecasting.refit import Refitter
from fedspeak.engine.plugins.finding import Plugins
from fedspeak.engine.workers import one_blas_thread
from fedspeak.reports.statistics.text_test.result import TextFigures


def of_run(run: Run) -> TextFigures | None:
    """None if the run reads no text, or if it was stored without the test and needs a plugin."""
    if run.text_test is None:
        run.text_test = to_store(
            run.refitter or Refitter(run.market, run.settings, Plugins([]), Cache.of_user())
        )
    return TextFigures.from_json(run.text_test) if run.text_test else None


def to_store(refitter: Refitter) -> dict[str, Any] | None:
    """A run's `text_test`, which needs none of its forecasts."""
    try:
        reads_text = refitter.reads_text and bool(refitter.market.parts)
    except InputError:
        return None
    return _cached(refitter) if reads_text else {}


def of_options(refitter: Refitter) -> TextFigures:
    """Whether or not the features read the text."""
    if not refitter.market.parts:
        raise no_text(refitter.market.study, None)
    return TextFigures.from_json(_cached(refitter))


def _cached(refitter: Refitter) -> dict[str, Any]:
    cache = refitter.cache
    key = refitter.key(code_digest("reports.statistics")) if cache.folder else ""
    if stored := cache.get(key):
        return json.loads(stored)
    # Imported here, so that a stored answer does not wait for scipy.
    from fedspeak.reports.statistics.text_test.windows import tested

    with one_blas_thread():
        result = tested(refitter)
    cache.put(key, json.dumps(result).encode())
    return result
