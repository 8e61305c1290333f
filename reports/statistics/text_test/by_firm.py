"""Scores of events that each concern one asset, such as earnings calls and headlines.

A draw flips a block's events together, so they may overlap and share their luck.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fedspeak.reports.statistics.inference import DRAWS, NOTHING
from fedspeak.reports.statistics.text_test import flips
from fedspeak.reports.statistics.text_test.flips import DENSE, FEATURES, SPARSE, Texts

MOST_WORDS = 4000
TRIALS = 120
ALL = slice(None)


@dataclass(frozen=True)
class FirmReturns:
    """A row an event."""

    blocks: np.ndarray
    lengths: np.ndarray  # in holds
    returns: np.ndarray  # less the mean of all assets'


class ByFirm:
    def __init__(self, texts: Texts, earned: FirmReturns, controls: np.ndarray, draws: int = DRAWS) -> None:
        """`controls`, by event, are the features that are not text."""
        count = texts.shares.shape[0]
        self.outcomes, self.variances = ["selection"], np.ones(1)
        self._explained = flips.basis(np.c_[np.ones(count), flips.centred(controls)]).astype(np.float32)
        self._roots, self.words = texts.commonest(MOST_WORDS)
        self._features = flips.basis(flips.centred(texts.features), self._explained).astype(np.float32)
        weights = flips.word_weights(len(self.words))
        self.weights = {DENSE: weights, SPARSE: weights}
        if self._features.shape[1]:
            self.weights[FEATURES] = np.r_[0 * weights, np.ones(self._features.shape[1], np.float32)]

        blocks, root = np.unique(earned.blocks, return_inverse=True)[1], np.sqrt(earned.lengths)
        returns = flips.clipped(earned.returns / root) * root
        noise = returns - self._explained @ (self._explained.T @ returns)
        # With wider indices than the words', a product would copy those.
        by_block, self._lengths = (
            sparse.csr_array(
                (values.astype(np.float32), (blocks.astype(np.int32), np.arange(count, dtype=np.int32)))
            )
            for values in (noise, earned.lengths)
        )
        self._words_explained = (self._roots.T @ self._explained).T
        # Of a word that the controls explain in full, only rounding is left.
        squares = np.sort(texts.shares.sum(axis=0))[::-1][: len(self.words)]
        self._varies = (self._words_explained**2).sum(axis=0) < 0.9999 * squares
        self._scores = self._scores_of(by_block, ALL)
        self._signs = flips.signs(len(self._scores), draws)

    def t(self, outcome: int) -> np.ndarray:
        return self._signs @ _over_error(self._scores, (self._scores**2).sum(axis=0))

    def planted(self, rng: np.random.Generator) -> Callable[[float], np.ndarray]:
        chosen = flips.planted_words(len(self.words), TRIALS, rng)
        signals = self._roots[:, : len(chosen)].power(2) @ chosen
        signals -= self._explained @ (self._explained.T @ signals)
        signals /= np.maximum(signals.std(axis=0), NOTHING)
        of_noise = self._signs[rng.integers(1, len(self._signs), TRIALS)]
        of_draws = self._signs[flips.trial_draws(len(self._signs), TRIALS, rng)]
        # A block's score is noise + size × signal, so its sums and its sum of squares need only these.
        noise_sums, noise_squares = of_draws * of_noise @ self._scores, (self._scores**2).sum(axis=0)
        signal_sums = np.zeros_like(noise_sums)
        products, signal_squares = np.zeros((2, *noise_sums.shape[1:]), np.float32)
        for block, noise in enumerate(self._scores):
            own = self._lengths[[block]]
            signal = self._scores_of((signals[own.indices] * own.data[:, None]).T, own.indices)
            signal_sums += of_draws[:, :, [block]] * signal
            products += of_noise[:, [block]] * noise * signal
            signal_squares += signal**2
        return lambda size: _over_error(
            noise_sums + size * signal_sums, noise_squares + 2 * size * products + size**2 * signal_squares
        )

    def _scores_of(self, returns: np.ndarray | sparse.csr_array, events: np.ndarray | slice) -> np.ndarray:
        """Each row of these events' returns times each word and feature, beyond the controls."""
        raw = returns @ (self._roots if events is ALL else self._roots[events])  # SciPy's slice would copy
        words = (raw.toarray() if sparse.issparse(raw) else raw) - returns @ self._explained[
            events
        ] @ self._words_explained
        return np.hstack([words * self._varies, returns @ self._features[events]])


def _over_error(scores: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return scores / np.sqrt(np.maximum(squares, NOTHING**2))
