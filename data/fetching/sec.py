"""The SEC's list of companies, and their accounts as each filing gave them."""

import json
import re
from collections import defaultdict
from datetime import date
from itertools import groupby
from typing import Any

import pandas as pd

from fedspeak.data.fetching.web import Web
from fedspeak.data.study import ACCOUNT_ITEMS

BANK_INDUSTRIES = {"6021", "6022", "6029", "6035", "6036"}
BALANCES = {
    "total_assets": ["Assets"],
    "total_loans": [
        "LoansAndLeasesReceivableNetReportedAmount",
        "FinancingReceivableExcludingAccruedInterestAfterAllowanceForCreditLoss",
        "NotesReceivableNet",
    ],
    "book_equity": [
        "StockholdersEquity",
        "StockholdersEquityIncludingPortionAttributableToNoncontrollingInterest",
    ],
}
FLOWS = {
    "net_income": ["NetIncomeLoss", "ProfitLoss"],
    "loan_loss_provision": [
        "ProvisionForLoanLeaseAndOtherLosses",
        "ProvisionForLoanLossesExpensed",
        "ProvisionForLoanAndLeaseLosses",
    ],
    "non_interest_income": ["NoninterestIncome"],
    "non_interest_expense": ["NoninterestExpense"],
    "net_interest": ["InterestIncomeExpenseNet"],
    "net_interest_after_provision": ["InterestIncomeExpenseAfterProvisionForLoanLoss"],
}
SHARES = "EntityCommonStockSharesOutstanding"
TAGS = {SHARES, *(tag for tags in (BALANCES | FLOWS).values() for tag in tags)}
QUARTER_DAYS = range(80, 101)
NAN = float("nan")

# By tag and last day, then by first day (None for a balance).
Known = dict[tuple[str, date], dict[Any, float]]


def listed_companies(web: Web) -> dict[str, int]:
    """The CIK of each current ticker, with a company's main ticker before its others."""

    def parse(body: bytes) -> dict[str, int]:
        return {str(row["ticker"]): int(row["cik_str"]) for row in dict(json.loads(body)).values()}

    return web.get("https://www.sec.gov/files/company_tickers.json", parse)


def common_stocks(companies: dict[str, int]) -> dict[int, str]:
    stocks: dict[int, str] = {}
    for ticker, cik in companies.items():
        if not re.search(r"-(P[A-Z]?|WT|UN|RI)$", ticker):
            stocks.setdefault(cik, ticker)
    return stocks


def is_bank(web: Web, cik: int) -> bool:
    """Foreign banks, which file no 10-Q or 10-K, are left out."""

    def parse(body: bytes) -> bool:
        company = json.loads(body)
        forms = company["filings"]["recent"]["form"]
        return str(company["sic"]) in BANK_INDUSTRIES and any(form.startswith("10-") for form in forms)

    return web.get(f"https://data.sec.gov/submissions/CIK{cik:010d}.json", parse)


def fetch_facts(web: Web, cik: int) -> pd.DataFrame:
    """`tag`, `start`, `end`, `filed` and `value` of the facts that we use, from 10-Qs and 10-Ks."""

    def parse(body: bytes) -> pd.DataFrame:
        groups = dict(json.loads(body)["facts"])
        rows = [
            (tag, fact.get("start"), fact["end"], fact["filed"], fact["val"])
            for tag, entry in {**groups.get("dei", {}), **groups.get("us-gaap", {})}.items()
            if tag in TAGS
            for fact in entry["units"].get("shares" if tag == SHARES else "USD", [])
            if fact["form"].startswith("10-")
        ]
        types = {"tag": "str", **dict.fromkeys(["start", "end", "filed"], "datetime64[us]"), "value": float}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    return web.get(f"https://data.sec.gov/api/xbrl/companyfacts/CIK{cik:010d}.json", parse)


def share_counts(facts: pd.DataFrame) -> pd.DataFrame:
    """`filed`, `end` (the day of the count) and `value`, with the classes of one filing summed."""
    counts = facts[(facts["tag"] == SHARES) & (facts["value"] > 0)].drop_duplicates()
    return counts.groupby(["filed", "end"], as_index=False)["value"].sum()


def as_filed(facts: pd.DataFrame) -> pd.DataFrame:
    """Replay the filings in order. A quarter gets a row when first reported and whenever it changes."""
    facts = facts[facts["tag"] != SHARES].sort_values("filed", kind="stable")
    days = {
        name: facts[name].to_numpy().astype("datetime64[D]").tolist() for name in ("filed", "start", "end")
    }
    known: Known = defaultdict(dict)
    periods: set[date] = set()
    latest: dict[date, dict[str, float]] = {}
    rows = []
    listing = zip(*days.values(), facts["tag"].tolist(), facts["value"].tolist(), strict=True)
    for filed, filing in groupby(listing, key=lambda fact: fact[0]):
        touched = set()
        for _, start, end, tag, value in filing:
            known[tag, end][start] = value
            touched.add(end)
            # Balances are also given for days that end no quarter, such as a merger's.
            if tag in FLOWS["net_income"] and start and (end - start).days >= QUARTER_DAYS.start:
                periods.add(end)
        for end in sorted(touched & periods):
            items = _quarter(known, periods, end)
            if items and items != latest.get(end) and end <= filed:
                latest[end] = items
                rows.append({"period_end": end, "filed": filed, **items})
    types = {
        **dict.fromkeys(["period_end", "filed"], "datetime64[us]"),
        **dict.fromkeys(ACCOUNT_ITEMS, float),
    }
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _quarter(known: Known, periods: set[date], end: date) -> dict[str, float]:
    def first(values: list[float]) -> float:
        return next((value for value in values if pd.notna(value)), NAN)

    items = {item: first([known[tag, end].get(None, NAN) for tag in tags]) for item, tags in BALANCES.items()}
    items |= {item: first([_flow(known, periods, tag, end) for tag in tags]) for item, tags in FLOWS.items()}
    implied_provision = items["net_interest"] - items["net_interest_after_provision"]
    items["loan_loss_provision"] = first([implied_provision, items["loan_loss_provision"]])
    items["net_revenue"] = items["net_interest"] + items["non_interest_income"]
    return {item: items[item] for item in ACCOUNT_ITEMS if pd.notna(items[item])}


def _flow(known: Known, periods: set[date], tag: str, end: date) -> float:
    """One quarter's flow: as given, or else the year to date less the quarters before."""

    def since(start: date, until: date) -> float:
        return known[tag, until].get(start, NAN)

    def earlier_quarters(start: date, until: date) -> float:
        before = next((day for day in sorted(periods) if (until - day).days in QUARTER_DAYS), None)
        if before is None or before < start:
            return NAN
        if start in known[tag, before]:
            return since(start, before)
        return _flow(known, periods, tag, before) + earlier_quarters(start, before)

    starts = sorted(filter(None, known[tag, end]), reverse=True)
    for start in starts:
        if (end - start).days in QUARTER_DAYS:
            return since(start, end)
    # The shortest span needs the fewest other quarters.
    flows = (since(start, end) - earlier_quarters(start, end) for start in starts)
    return next(filter(pd.notna, flows), NAN)
