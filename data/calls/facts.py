"""Figures about each call that rest on prices and earnings, each with the time that it is known."""

import numpy as np

from fedspeak.data.calls.returns import abnormal_returns, earlier_returns, panel_on_market_days
from fedspeak.data.calls.surprises import surprises
from fedspeak.data.panel import Panel
from fedspeak.data.study import Study

REACTION_DAYS = (-1, 2)


def call_facts(study: Study, daily: Panel | None) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return each figure's values and their times, with one for each row of `study.calls`."""
    daily = panel_on_market_days(study, daily)
    surprise, earlier = surprises(study), earlier_returns(study, daily=daily)
    facts = {
        "SUE": (surprise, "sue_consensus"),
        "SUE_LAST_YEAR": (surprise, "sue_last_year"),
        "EARLIER_CAR": (earlier, "earlier_car"),
        "DAILY_VOLATILITY": (earlier, "volatility"),
        "REACTION": (abnormal_returns(study, *REACTION_DAYS, daily), "car"),
    }
    return {
        name: (table[column].to_numpy(float), table["known"].to_numpy("datetime64[us]"))
        for name, (table, column) in facts.items()
    }
