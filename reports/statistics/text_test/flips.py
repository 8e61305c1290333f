"""From scores to p-values.

A score is the sum, over events, of a word's share times the return that followed. If the text says nothing
of returns, each month's returns were as likely with the opposite sign. So the scores are summed again with
the signs of whole months, or blocks of them, flipped at random, and each statistic is ranked among those
draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from fedspeak.reports.statistics.inference import DRAWS, NOTHING, POWER
from fedspeak.reports.statistics.text_test.result import ALL_TESTS, LEVEL

DENSE, SPARSE, FEATURES = "many words", "few words", "text features"
SHARPNESS = 0.5  # `few words` is the mean of exp(SHARPNESS t²)
LARGEST_EXPONENT = 80  # of a 32-bit float
EVEN_RANKS = 100  # a word's weight is 1 / (its rank by frequency + this)
# Timing's and ranking's shares of the chance of a false alarm. A tenth is kept back, because a text's echo of
# the market is only estimated.
SHARES = (0.72, 0.18)
TAIL = 0.1
CLIP = 3  # robust standard deviations
STRONGEST_WORDS = 10
COMMON_WORDS, PLANTED_WORDS = 300, (1, 10, 100)
FLIPS_A_TRIAL = 4
ROWS_AT_ONCE = 64  # which stay in the processor's cache
SIZES, HALVINGS = (1e-4, 1.0), 9


@dataclass(frozen=True)
class Texts:
    """A row an event."""

    shares: sparse.csr_array  # a column a word
    words: pd.Index
    features: np.ndarray  # the run's own text features, NaN where unknown

    def commonest(self, most: int) -> tuple[sparse.csr_array, pd.Index]:
        """The roots of their shares, which steady the variance of a count. The commonest comes first."""
        totals = self.shares.sum(axis=0)
        chosen = np.argsort(-totals, kind="stable")[: min(most, np.count_nonzero(totals))]
        roots = np.sqrt(self.shares.data, out=np.empty(self.shares.nnz, np.float32))
        matrix = sparse.csr_array((roots, self.shares.indices, self.shares.indptr), self.shares.shape)
        return matrix[:, chosen], self.words[chosen]


class Scores(Protocol):
    """Columns are the words, commonest first, and then any others that `weights` use."""

    words: pd.Index
    outcomes: list[str]  # the main one, then any that rank assets
    variances: np.ndarray  # of the outcomes
    weights: dict[str, np.ndarray]  # by test: of the first columns' t² or, for `few words`, of their exp

    def t(self, outcome: int) -> np.ndarray:
        """By draw and column. The first draw is the data as they are."""

    def planted(self, rng: np.random.Generator) -> Callable[[float], np.ndarray]:
        """From a signal's size to t by draw, trial and column. The noise is the main outcome, flipped."""


@dataclass(frozen=True)
class Answer:
    table: pd.DataFrame  # test, p_value; the first row is corrected for all the others
    words: pd.DataFrame  # outcome, word, sign, t, noise
    detectable: float  # NaN if not asked for, or if no signal would be found

    @property
    def p_value(self) -> float:
        return float(self.table.at[0, "p_value"])


def answer(scores: Scores, measure_power: bool = False) -> Answer:
    vocabulary = len(scores.words)
    by_outcome, observed, largest = [], [], []
    for outcome in range(len(scores.outcomes)):
        t = scores.t(outcome)
        by_outcome.append(_statistics(t, scores.weights))
        observed.append(t[0, :vocabulary].copy())
        largest.append(np.maximum(t[:, :vocabulary].max(axis=1), -t[:, :vocabulary].min(axis=1)))
    families = {scores.outcomes[0]: [0]}
    if len(by_outcome) > 1:
        families["ranking"] = list(range(1, len(by_outcome)))
    shares = SHARES if len(families) > 1 else (1.0,)

    rows, corrected = [], []
    for (family, outcomes), share in zip(families.items(), shares, strict=True):
        null = _best_of([by_outcome[at] for at in outcomes], scores.variances[outcomes])
        p_values = _p_values(null[:1], null)[0]
        rows += [(f"{family}: {test}", p) for test, p in zip(scores.weights, p_values, strict=True)]
        corrected.append(_corrected(null[:1], null)[0] / share)
    p_value, strongest = min(1.0, *corrected), int(np.argmin(corrected))

    # The words are those of the main outcome, unless it was a ranking that the test found.
    strongest *= p_value < LEVEL
    outcomes = list(families.values())[strongest]
    outcome = max(outcomes, key=lambda at: largest[at][0])
    order = np.argsort(-np.abs(observed[outcome]), kind="stable")[:STRONGEST_WORDS]
    t = observed[outcome][order].astype(float)
    by_luck = _p_values(np.abs(t)[:, None], np.max([largest[at] for at in outcomes], axis=0)[:, None])[:, 0]
    words = {
        "outcome": scores.outcomes[outcome],
        "word": scores.words[order].astype("str"),
        "sign": np.where(t < 0, -1, 1),
        "t": t,
        "noise": np.maximum(by_luck / shares[strongest], p_value) >= LEVEL,
    }
    return Answer(
        pd.DataFrame([(ALL_TESTS, p_value), *rows], columns=["test", "p_value"]),
        pd.DataFrame(words),
        _detectable(scores, LEVEL * shares[0]) if measure_power else np.nan,
    )


def signs(blocks: int, draws: int = DRAWS) -> np.ndarray:
    """A row a draw, under a row of ones."""
    drawn = np.random.default_rng(0).integers(2, size=(1 + draws, blocks), dtype=np.int8) * 2 - 1
    drawn[0] = 1
    return drawn.astype(np.float32)


def word_weights(count: int) -> np.ndarray:
    weights = 1 / (np.arange(count, dtype=np.float32) + EVEN_RANKS)
    return weights / weights.sum()


def clipped(values: np.ndarray) -> np.ndarray:
    """Pull wild values in, so that one bad price decides nothing."""
    middle = np.median(values, axis=0)
    reach = CLIP * 1.4826 * np.median(np.abs(values - middle), axis=0)
    return np.where(reach > 0, np.clip(values, middle - reach, middle + reach), values)


def centred(values: np.ndarray) -> np.ndarray:
    """Each column less its mean, and 0 where it is unknown."""
    known = ~np.isnan(values)
    return np.where(known, values - np.nansum(values, axis=0) / np.maximum(known.sum(axis=0), 1), 0)


def basis(columns: np.ndarray, beyond: np.ndarray | None = None) -> np.ndarray:
    """Orthonormal columns that span these, or what they add to the orthonormal columns `beyond`."""
    columns = columns / np.maximum(np.linalg.norm(columns, axis=0), NOTHING)
    if beyond is not None:
        columns = columns - beyond @ (beyond.T @ columns)
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return axes[:, sizes > 1e-6]


def planted_words(count: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """By word and trial: 1 or -1 for those of the commonest that carry the trial's signal, else 0."""
    common = min(count, COMMON_WORDS)
    places = rng.random((common, trials)).argsort(axis=0)
    return (places < np.resize(PLANTED_WORDS, trials)) * rng.choice(
        np.array([-1, 1], np.float32), (common, trials)
    )


def trial_draws(draws: int, trials: int, rng: np.random.Generator) -> np.ndarray:
    """A column of draws for each trial, under the first, which flips nothing."""
    return np.vstack([np.zeros(trials, int), rng.integers(1, draws, (FLIPS_A_TRIAL, trials))])


def _statistics(t: np.ndarray, weights: dict[str, np.ndarray]) -> np.ndarray:
    """A row for each of `t`'s, and a column a test."""
    if len(t) > ROWS_AT_ONCE:
        starts = range(0, len(t), ROWS_AT_ONCE)
        return np.vstack([_statistics(t[start : start + ROWS_AT_ONCE], weights) for start in starts])
    squares = t * t
    sharpened = np.minimum(SHARPNESS * squares[:, : len(weights[SPARSE])], LARGEST_EXPONENT)
    np.exp(sharpened, out=sharpened)
    return np.column_stack(
        [(sharpened if test == SPARSE else squares[:, : len(own)]) @ own for test, own in weights.items()]
    )


def _best_of(statistics: list[np.ndarray], variances: np.ndarray) -> np.ndarray:
    """By draw and test, the most surprising outcome's statistic. One that moves returns more counts for more.

    Surprise is -log p, less a constant, if the log of a statistic has an exponential tail.
    """
    if len(statistics) == 1:
        return statistics[0]
    logs = np.log(np.maximum(statistics, NOTHING))
    beyond = logs - np.quantile(logs, 1 - TAIL, axis=1, keepdims=True)
    surprise = beyond / np.maximum(beyond.clip(min=0).mean(axis=1, keepdims=True) / TAIL, NOTHING)
    return (surprise + np.log(variances)[:, None, None]).max(axis=0)


def _p_values(statistics: np.ndarray, null: np.ndarray) -> np.ndarray:
    """For each cell, the share of its column of `null` that is at least as large."""
    below = [np.sort(draws).searchsorted(own) for draws, own in zip(null.T, statistics.T, strict=True)]
    return np.maximum(len(null) - np.column_stack(below), 1) / len(null)


def _corrected(statistics: np.ndarray, null: np.ndarray) -> np.ndarray:
    """For each row, the p-value of its smallest p-value."""
    smallest = np.sort(_p_values(null, null).min(axis=1))
    return smallest.searchsorted(_p_values(statistics, null).min(axis=1), side="right") / len(null)


def _detectable(scores: Scores, level: float) -> float:
    """The smallest planted signal found in POWER of the trials, whose flips are pooled as the null."""
    t_with = scores.planted(np.random.default_rng(0))

    def is_found(size: float) -> bool:
        t = t_with(size)
        statistics = _statistics(t.reshape(-1, t.shape[2]), scores.weights)
        trials, null = np.split(statistics, [t.shape[1]])
        return bool(np.mean(_corrected(trials, null) < level) >= POWER)

    low, high = SIZES
    for _ in range(HALVINGS):
        middle = (low * high) ** 0.5
        low, high = (low, middle) if is_found(middle) else (middle, high)
    return high if high < SIZES[1] else np.nan
