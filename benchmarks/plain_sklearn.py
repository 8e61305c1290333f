"""The default run as a competent researcher would script it: pandas and scikit-learn, on every core.

It shares no code with fedspeak, and writes forecasts and monthly returns but no report.
Usage: plain_sklearn.py DATA OUT [--intelex]
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pypdfium2
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

SPEAKER = re.compile(r"^((?:[A-Z][A-Zc'’É-]+ ){1,3}[A-Z][A-Zc'’É-]+|QUESTION)[.:]", re.M)


def chairs_answers(path):
    text = "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))
    pieces = SPEAKER.split(re.sub(r".*Conference.*FINAL|(Page )?\d+ of \d+", "", text))
    turns = list(zip(pieces[1::2], pieces[2::2], strict=True))
    return re.sub(
        r"\b[A-Z]{2,}\b", " ", " ".join(said for name, said in turns[1:] if name.startswith("CHAI"))
    )


def load(data):
    paths = sorted((data / "transcripts").glob("*.pdf"))
    months = pd.to_datetime([path.stem[-8:] for path in paths]).to_period("M")
    texts = (
        pd.Series(Parallel(-1)(map(delayed(chairs_answers), paths)), months).groupby(level=0).agg(" ".join)
    )
    counts = (
        CountVectorizer(stop_words="english", token_pattern=r"\b[a-z]{2,}\b").fit_transform(texts).toarray()
    )

    returns = pd.read_csv(data / "returns.csv", parse_dates=["date"])
    returns["month"] = returns["date"].dt.to_period("M")
    labels = returns.assign(month=returns["month"] - 1).rename(columns={"return": "label"})[
        ["month", "asset", "label"]
    ]
    rows = returns[returns["month"].isin(texts.index)].merge(labels, "left")
    accounts = pd.read_csv(data / "fundamentals.csv", parse_dates=["period_end", "filed"])
    accounts["known"] = accounts.assign(lagged=accounts["period_end"] + pd.offsets.MonthEnd(2))[
        ["filed", "lagged"]
    ].max(axis=1)
    rows = pd.merge_asof(
        rows, accounts.sort_values(["known", "period_end"]), left_on="date", right_on="known", by="asset"
    )
    rows.loc[
        rows["date"] >= rows["period_end"] + pd.offsets.MonthEnd(12), accounts.select_dtypes("number").columns
    ] = np.nan
    rate = (
        pd.read_csv(data / "rates.csv", index_col=0, parse_dates=True)
        .iloc[:, 0]
        .resample("B")
        .first()
        .shift()
        .resample("ME")
        .last()
    )
    features = rows.eval(
        """LLP = loan_loss_provision / total_loans
        ETA = book_equity / total_assets
        EP = net_income / market_cap
        LTA = total_loans / total_assets
        NII = non_interest_income / net_revenue
        ROA = net_income / total_assets
        COST_EF = non_interest_expense / net_revenue
        TOBINQ = (total_assets + market_cap - book_equity) / total_assets
        BM = book_equity / market_cap
        MVE = log(market_cap)"""
    ).iloc[:, -10:]
    features = features.assign(EFFR=rows["date"].map(rate.pct_change())).replace([np.inf, -np.inf], np.nan)
    return (
        rows[["month", "asset", "label"]].assign(event=texts.index.get_indexer(rows["month"])),
        features,
        counts,
    )


def forecast(event, rows, features, counts, intelex):
    if intelex:
        from sklearnex.ensemble import RandomForestRegressor
    else:
        from sklearn.ensemble import RandomForestRegressor
    train, test = (rows["event"] < event) & rows["label"].notna(), rows["event"] == event
    features = features.loc[:, features[train].notna().mean() >= 0.05]
    low, median, high = (features[train].quantile(level) for level in (0.01, 0.5, 0.99))
    frequencies = (counts / counts.sum(axis=1, keepdims=True))[: event + 1, counts[:event].any(axis=0)]
    text = frequencies @ np.linalg.svd(frequencies[:event], full_matrices=False)[2][:100].T
    cleaned = features[train | test].clip(low, high, axis=1).fillna(median)
    x = np.hstack([cleaned, text[rows["event"][train | test]]])
    is_training = train[train | test].to_numpy()
    x = StandardScaler().fit(x[is_training]).transform(x)
    forest = RandomForestRegressor(
        200,
        max_features=2,
        min_samples_leaf=3,
        min_samples_split=10,
        max_depth=90,
        random_state=event,
        n_jobs=1,
    )
    fitted = {"rf": forest, "ols": LinearRegression()}
    return rows[test].assign(
        **{
            name: model.fit(x[is_training], rows["label"][train]).predict(x[~is_training])
            for name, model in fitted.items()
        }
    )


if __name__ == "__main__":
    rows, features, counts = load(Path(sys.argv[1]))
    jobs = (
        delayed(forecast)(event, rows, features, counts, "--intelex" in sys.argv)
        for event in range(len(counts) - 1, 15, -1)
    )
    forecasts = pd.concat(Parallel(-1)(jobs))
    out = Path(sys.argv[2])
    out.mkdir(exist_ok=True)
    forecasts.to_csv(out / "forecasts.csv", index=False)
    picks = {
        (model, level): forecasts[forecasts[model] > level].groupby("month")["label"].mean()
        for model in ("rf", "ols")
        for level in (0, 0.05, 0.1)
    }
    pd.DataFrame(picks).to_csv(out / "returns.csv")
