import pytest

import dberm_pymc as dberm
from dberm_pymc.reporting import misfit, tables
from dberm_pymc.reporting.command import command
from dberm_pymc.reporting.methods import methods
from dberm_pymc.reporting.page import render


@pytest.mark.parametrize(
    ("value", "text"), [(0.0981, "0.098"), (2.04, "2.0"), (349, "350"), (0.996, "1.0"), (3.1e-7, "3.1e-07")]
)
def test_the_papers_rounding(value, text):
    assert tables.rounded(value) == text


def test_a_limit_is_not_rounded_onto_1():
    assert tables.interval(2.0, 1.02, 3.9, ratio=True) == "2.00 (1.02\N{EN DASH}3.90)"


def test_the_page_leads_with_the_finding_and_keeps_to_its_words(fit):
    page = render(fit, dberm.check(fit), {})
    assert page.index("For treated / control, these ratios") < page.index("Whether to trust it") < page.index("<table")
    assert page.count("Of 9 comparisons") == 1
    assert "not estimated" in page
    assert "no effect" not in page.lower()
    assert "http" not in page


def test_decay_rates_and_half_lives_are_in_the_papers_units(fit):
    groups = fit.groups()
    shown = tables.medians(fit, groups)[0].set_index("Median (95% interval)")["control"]
    beta = groups.set_index(["group", "parameter"])["median"]["control", "beta"]
    assert shown["decay of bout initiation, β (per 1000 s)"].startswith(tables.rounded(1000 * beta))
    assert shown["half-life of b₀ (min)"].startswith(tables.rounded(0.693147 / beta / 60))


def test_the_methods_are_true_of_the_run(data):
    read = dberm.read(data.to_frame(), debounce=0.05, window=(0, 900), exclude="control-01")
    fit = dberm.fit(read, "berm", priors="weak", resolution=0, seed=7, max_sweeps=1)
    text = methods(fit)
    for words in (
        "9 subjects",
        "excluded control-01",
        "0.05 s",
        "to 900 s",
        "as exact",
        "half-normal",
        "seed 7",
        "did not converge",
    ):
        assert words in text
    assert not any("mean rate" in sentence for sentence in dberm.headline(fit))
    assert command(fit) == ""


def test_a_misfit_is_given_its_size_and_a_remedy(data):
    fit = dberm.fit(data, "poisson", seed=1)
    checks = dberm.check(fit, simulations=99)
    assert "It shows in 10 of 10 sessions" in misfit.misfits(checks)[0]
    assert "--variant poisson,+tail " in misfit.remedies(fit, checks)
    steady = dberm.fit(data, "biexponential", seed=1, max_sweeps=1)
    assert "--variant biexponential,+tail,+shape " in misfit.remedies(steady, checks)
