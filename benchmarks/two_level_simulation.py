"""`two-level` against `rf` and `ols` on 20 simulated markets of 150 banks with weak signals."""

import pandas as pd
from joblib import Parallel, delayed

import fedspeak


def r2(seed):
    study = fedspeak.simulate(banks=150, words=1000, text_strength=0.01, bank_strength=0.004, seed=seed)
    runs = (
        fedspeak.run(study, model=model, strategies="top", cache=False, jobs=1)
        for model in ("rf", "two-level")
    )
    return {model: value for run in runs for model, value in run.skill[["model", "r2"]].to_numpy()}


if __name__ == "__main__":
    table = pd.DataFrame(Parallel(-1)(delayed(r2)(seed) for seed in range(100, 120)))
    print(
        pd.DataFrame(
            {
                "mean R²": table.mean().round(4),
                "markets with the lowest error": table.idxmax(axis=1).value_counts(),
            }
        ).fillna(0)
    )
