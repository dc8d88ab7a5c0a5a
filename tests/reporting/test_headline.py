import pandas as pd
import pytest

import dberm_pymc as dberm
from dberm_pymc.reporting.headline import headline
from tests.conftest import SIMPLE, with_sessions


def with_effects(fit, monkeypatch, credible, withheld=()):
    """The headline of a fit with a delay, were just these effects credible."""
    effects = fit.effects()
    effects = pd.concat([effects, effects[effects["parameter"] == "beta"].assign(parameter="c", ratio=7.7)])
    effects["credible"] = effects["parameter"].isin(credible).astype("boolean")
    effects.loc[effects["parameter"].isin(withheld).to_numpy(), "credible"] = pd.NA
    monkeypatch.setattr(type(fit), "effects", lambda _: effects.reset_index(drop=True))
    return " ".join(headline(fit))


def test_it_says_how_much_how_it_declined_and_what_differed(fit, data):
    counts, decline, difference = headline(fit)
    assert f"{data.summary()['responses'][:5].median():g} for control" in counts
    assert "only bout initiation can decline" in decline
    assert "mostly through the bout initiation at the start" in difference


def test_a_mean_rate_without_a_verdict_is_not_said_to_be_alike(fit, monkeypatch):
    assert "The mean rate has no verdict" in with_effects(fit, monkeypatch, ["b0"], withheld=["mean_rate"])
    assert "The mean rate was not shown to differ" in with_effects(fit, monkeypatch, ["b0"])


def test_beta_alone_is_no_finding(fit, monkeypatch):
    text = with_effects(fit, monkeypatch, ["beta"])
    assert "no difference in the rate or its decline was credible" in text
    assert "not a finding on its own" in text


@pytest.mark.parametrize("other", ["c", "persistence_b"])
def test_beta_is_reported_with_c(fit, monkeypatch, other):
    text = with_effects(fit, monkeypatch, ["beta", other])
    assert "together with time before the decline c 7.7" in text
    assert "not a finding" not in text


def test_a_shared_decay_is_not_credited_to_bout_initiation(data):
    fit = dberm.fit(data, "c=0,omega=0,gamma=alpha=beta", seed=1)
    assert "held to decay at one rate" in " ".join(headline(fit))
    assert set(fit.sources()["source"]) >= {"decline_L", "decline_w", "decline_b"}


def test_factors_are_named_everywhere(data):
    labelled = with_sessions(data, lambda i, s: {"columns": {"Dose": s.group, "Sex": "mf"[i % 2]}})
    fit = dberm.fit(labelled, SIMPLE, formula="Dose * Sex", seed=1)
    text = " ".join(headline(fit))
    assert "Dose control, Sex m" in text
    assert "treated / control (Dose)" in text
    for table in (fit.subjects(), fit.groups(), fit.bouts(), fit.curves(), dberm.check(fit, simulations=99).table):
        assert list(table.iloc[0][["group", "Dose", "Sex"]]) == ["control, m", "control", "m"]
