import numpy as np
import pytest

from fedspeak.signals.design import Design


@pytest.fixture
def make_design():
    """A random design and target, with an effect for each event and for the first row feature."""

    def make(events=20, banks=60, row_features=4, event_features=6, seed=0):
        rng = np.random.default_rng(seed)
        event_of_row = np.repeat(np.arange(events), banks)
        rows, shared = (
            rng.normal(size=(events * banks, row_features)),
            rng.normal(size=(events, event_features)),
        )
        names = tuple(f"x{number}" for number in range(row_features + event_features))
        y = (
            0.04 * rng.normal(size=events)[event_of_row]
            + 0.03 * rows[:, :1].sum(axis=1)
            + 0.06 * rng.normal(size=len(rows))
        )
        return Design(rows, shared, event_of_row, names), y

    return make
