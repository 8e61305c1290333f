"""Everything a study of earnings calls knows, at all times."""

from dataclasses import dataclass, field, replace

import pandas as pd

from fedspeak.data.months import CLOSE
from fedspeak.data.study import ACCOUNTS_DELAY_MONTHS, Provenance

MARKET = "SPY"
FIRM_ITEMS = ["revenue", "net_income", "total_assets", "book_equity"]
FILING_DELAY = pd.offsets.MonthEnd(ACCOUNTS_DELAY_MONTHS)


@dataclass(frozen=True)
class CallStudy:
    """Checked tables. Times are Eastern `datetime64[us]`, text is `str`, numbers are `float64`.

    calls: `asset`, `date`, `start` (NaT if the time is unknown), `known` (from when the whole text is
        public), `sector` (may be missing), `qa_start` (the Q&A's offset in the text, or its length if
        there is none), `text`; one a firm and date; sorted by known and asset.
    prices: `date`, `asset`, `adj_close`, the market's among them; unique and sorted by date and asset.
    earnings: `asset`, `date`, `known`, `eps_actual`, `eps_estimate`; unique and sorted by asset and date.
    fundamentals: `asset`, `period_end`, `filed` (may be NaT), `known` and FIRM_ITEMS; unique and sorted
        by the first three.
    """

    calls: pd.DataFrame
    prices: pd.DataFrame
    earnings: pd.DataFrame | None = None
    fundamentals: pd.DataFrame | None = None
    provenance: Provenance = field(default_factory=Provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}

    def until(self, time: pd.Timestamp) -> "CallStudy":
        """Only what was known by `time`. The calls that remain keep their row numbers."""
        cut = {}
        for name, table in self.tables().items():
            known = table["date"] + CLOSE if name == "prices" else table["known"]
            cut[name] = table[known <= time].reset_index(drop=True)
        return replace(self, provenance=self.provenance, **cut)
