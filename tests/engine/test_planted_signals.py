import pytest

import fedspeak

FOREST = "rf:n_estimators=30"


def skill(study, **options):
    return fedspeak.run(study, **{"model": FOREST, **options}).skill.set_index("model")


def test_a_text_signal_is_found_by_text_and_not_by_financial():
    study = fedspeak.simulate(banks=40, words=2000, text_strength=0.06, bank_strength=0)
    found, not_found = skill(study, model="rf", features="text"), skill(study, features="financial")
    assert (found["clark_west_t"] > 2).all()
    assert found.at["rf", "r2"] > 0.01
    assert (not_found["clark_west_t"] < 2).all()
    assert (not_found["r2"] < 0).all()


def test_a_bank_signal_is_found_and_called_an_edge():
    result = fedspeak.run(
        fedspeak.simulate(banks=60, words=50, bank_strength=0.02),
        model=FOREST,
        features="financial",
        strategies="top:10",
    )
    assert (result.skill["rank_correlation_t"] > 4).all()
    assert result.verdict["verdict"].iloc[0] == "edge"


@pytest.mark.parametrize("seed", [0, 1])
def test_with_no_signal_nothing_is_found(seed):
    study = fedspeak.simulate(banks=40, words=1000, text_strength=0, bank_strength=0, seed=seed)
    result = fedspeak.run(study, model=FOREST, strategies=["threshold:0", "top:8"])
    assert not result.tear_sheet.has_skill
    assert (result.skill["r2"] < 0.01).all()
    assert "edge" not in set(result.verdict["verdict"])


def test_two_level_has_the_lowest_error_when_signals_are_weak():
    study = fedspeak.simulate(banks=60, words=1000, text_strength=0.01, bank_strength=0.004)
    errors = skill(study, model="two-level", features="financial,text,price")["rmse"]
    assert list(errors.index) == [
        "two-level",
        "ols",
        "two-level:only=LAST_RETURN",
        "two-level:without=LAST_RETURN",
    ]
    assert errors["two-level"] < min(
        errors["ols"], skill(study, features="financial,text,price").at[FOREST, "rmse"]
    )
