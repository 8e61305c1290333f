import pandas as pd
import pytest

import fedspeak


@pytest.fixture(scope="module")
def calls():
    return fedspeak.simulate_calls(firms=40, quarters=14, drift=0.15, reaction=0.06)


def test_a_month_forecasts_the_firms_that_have_just_held_a_call(calls, tmp_path):
    result = fedspeak.run(
        calls, tmp_path / "run", model="rf:n_estimators=30,max_features=30", strategies="threshold:0"
    )
    decision = result.decisions["decision"].iloc[-2]
    callers = calls.calls[calls.calls["known"].dt.to_period("M") == decision.to_period("M")]
    assert set(result.forecasts.loc[result.forecasts["decision"] == decision, "asset"]) == set(
        callers["asset"]
    )
    assert result.skill["rank_correlation"].iloc[0] > 0.2
    pd.testing.assert_frame_equal(fedspeak.load(tmp_path / "run").verdict, result.verdict)
    assert fedspeak.explain(tmp_path / "run").importance["feature"].iloc[0] == "TEXT"


def test_the_audit_passes_with_learned_dictionaries_and_topics(calls):
    features = "financial,mnir:subsamples=10,lda:3,nmf:3,novelty"
    assert fedspeak.audit(
        calls, model="two-level", features=features, text="qa", strategies="top:3", decisions=2
    ).passed


def test_next_on_calls_gives_the_backtests_weights(calls):
    options = {"model": "ols", "features": "financial,nmf:3", "strategies": "top:3", "cache": False}
    whole = fedspeak.run(calls, **options)
    decision = whole.decisions["decision"].iloc[-3]
    outlook = fedspeak.next(calls.until(decision + pd.Timedelta(hours=16)), **options)
    expected = whole.weights[(whole.weights["month"] == outlook.month) & (whole.weights["model"] == "ols")]
    assert sorted(outlook.weights["asset"]) == expected["asset"].tolist()


@pytest.mark.parametrize("model", ["transformer:max_epochs=1", "lstm:max_epochs=1"])
@pytest.mark.parametrize("kind", ["calls", "conferences"])
def test_networks_run_on_both_kinds_of_study_and_pass_the_audit(model, kind, tmp_path_factory, monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setenv("FEDSPEAK_CACHE", str(tmp_path_factory.getbasetemp() / "vectors"))
    study = (
        fedspeak.simulate_calls(firms=6, quarters=5, words=40)
        if kind == "calls"
        else fedspeak.simulate(banks=10, months=40, words=40)
    )
    options = {"model": model, "features": "financial", "strategies": "top:2", "min_decisions": 4}
    result = fedspeak.run(study, **options)
    assert result.settings.features == ("financial", "embedding" if "transformer" in model else "words")
    assert ("August 2021" in repr(result)) == ("transformer" in model)
    assert fedspeak.audit(study, decisions=1, **options).passed
