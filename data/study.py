"""Everything a study knows, at all times. Signals and strategies get only an as-of view of it."""

from dataclasses import dataclass, field

import pandas as pd
from pydantic import BaseModel

PROVENANCE_FILE = "provenance.json"
ACCOUNTS_DELAY_MONTHS = 2
ACCOUNT_ITEMS = [
    "total_assets",
    "total_loans",
    "book_equity",
    "net_income",
    "loan_loss_provision",
    "non_interest_income",
    "non_interest_expense",
    "net_revenue",
]


class Provenance(BaseModel, frozen=True):
    """What every report on this data must say about where it came from."""

    simulated: bool = False
    survivors_only: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Study:
    """Checked tables. Dates are `datetime64[us]`, text is `str`, numbers are `float64`.

    returns: `date` (month end), `asset`, `return`, `market_cap`, `delisting_return`; unique and sorted
        by date and asset; each row has a return, a delisting return or both.
    documents: `date` (of the meeting), `part` (opening, answers, statement or minutes), `known`
        (Eastern time), `text`; sorted by known, date and part.
    fundamentals: `asset`, `period_end`, `filed` (may be NaT) and ACCOUNT_ITEMS; unique and sorted by
        the first three.
    rates: `date`, `rate` (percent); sorted, none missing.
    factors: `date` (month end) and a column a factor, as fractions, under Kenneth French's names.
    """

    returns: pd.DataFrame
    documents: pd.DataFrame
    fundamentals: pd.DataFrame | None = None
    rates: pd.DataFrame | None = None
    factors: pd.DataFrame | None = None
    provenance: Provenance = field(default_factory=Provenance)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table for name, table in vars(self).items() if isinstance(table, pd.DataFrame)}
