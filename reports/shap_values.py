"""SHAP values of one decision's forecasts, with all that was learned from text as one feature."""

import threading
from typing import NamedTuple

import numpy as np
import pandas as pd

from fedspeak.engine.refit import Fitted
from fedspeak.reports.explanation import TEXT
from fedspeak.signals.design import Design, predict_with
from fedspeak.signals.forest import Forest
from fedspeak.signals.sample import Sample
from fedspeak.signals.tree_shap import forest_shap

SAMPLED_ROWS, BACKGROUND_ROWS, COALITIONS = 8, 16, 128
GLOBAL_RANDOM_STATE = threading.Lock()  # which shap's sampler uses


class Shap(NamedTuple):
    rows: np.ndarray  # of the sample
    values: pd.DataFrame
    inputs: pd.DataFrame
    base: float


def decision_shap(fitted: Fitted, sample: Sample, must_include: np.ndarray) -> Shap:
    """Every row for a forest; for other models a few, and those flagged in `must_include`."""
    design = fitted.design(sample)
    owners = np.array(
        [TEXT if name in fitted.training.features.learned_names else name for name in design.names]
    )
    features = list(dict.fromkeys([*owners, *[TEXT] * bool(design.sequences)]))
    inputs = pd.DataFrame(design.joined()).T.groupby(owners).first().T.reindex(columns=features)
    if isinstance(fitted.model, Forest):
        values, base = forest_shap(fitted.model, design)
        summed = pd.DataFrame(values @ (owners[:, None] == np.array(features)), columns=features)
        return Shap(np.arange(len(design)), summed, inputs, base)
    rng = np.random.default_rng(fitted.training.month)
    rows = np.union1d(rng.permutation(len(design))[:SAMPLED_ROWS], np.flatnonzero(must_include))
    background = np.sort(rng.permutation(len(fitted.training.y))[:BACKGROUND_ROWS])
    pool = fitted.design(Sample.stack([fitted.training.sample.take(background), sample.take(rows)]))
    values, base = _kernel_shap(
        fitted, pool, len(background), [features.index(owner) for owner in owners], features
    )
    return Shap(rows, pd.DataFrame(values, columns=features), inputs.iloc[rows], base)


def _kernel_shap(
    fitted: Fitted, pool: Design, background: int, owners: list[int], features: list[str]
) -> tuple[np.ndarray, float]:
    """shap sees one number a feature: the row of `pool` to take it from. So TEXT moves as a whole."""
    import shap

    joined, row_features = pool.joined(), pool.rows.shape[1]

    def forecast(sources: np.ndarray) -> np.ndarray:
        sources = sources.astype(int)
        x = joined[sources[:, owners], np.arange(len(owners))]
        texts = pool.event_of_row[sources[:, features.index(TEXT)]] if pool.sequences else ()
        sequences = tuple(pool.sequences[event] for event in texts)
        mixed = Design(x[:, :row_features], x[:, row_features:], np.arange(len(x)), pool.names, sequences)
        return np.asarray(predict_with(fitted.model, mixed), dtype=float).ravel()

    sources = np.repeat(np.arange(len(pool), dtype=float)[:, None], len(features), axis=1)
    with GLOBAL_RANDOM_STATE:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(fitted.training.month % 2**32)  # noqa: NPY002
        explainer = shap.KernelExplainer(forecast, sources[:background])
        values = explainer.shap_values(
            sources[background:], nsamples=max(COALITIONS, 4 * len(features)), l1_reg=False, silent=True
        )
        np.random.set_state(state)  # noqa: NPY002
    return values, float(explainer.expected_value)
