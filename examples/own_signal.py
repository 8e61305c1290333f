"""A feature group and a model of your own, tested and audited from Python on simulated data."""

from sklearn.linear_model import Ridge

import fedspeak


@fedspeak.feature_group
def half_year(view, months=6):
    """Each bank's return over the last few months."""
    return (1 + view.recent_returns(months)).prod() - 1


@fedspeak.model
def shrunk(alpha=1000.0):
    return Ridge(alpha)


if __name__ == "__main__":
    study = fedspeak.simulate(banks=40, months=110, words=200, bank_strength=0.03)
    options = {"model": shrunk, "features": ["financial", half_year], "strategies": "top:5"}
    result = fedspeak.run(study, **options)
    print(result)
    print(fedspeak.sweep(result, "top:2..20/2", cost_bps=[10, 50]))
    print(fedspeak.audit(study, decisions=1, **options))
