import pytest
from pytest import approx

from dberm_pymc import InputError
from dberm_pymc import probability as p


def test_bayes_rule():
    posterior = p.bayes_rule({"escape": 0.3, "other": 0.7}, {"escape": 0.85, "other": 0.2})
    assert posterior == approx({"escape": 0.6456, "other": 0.3544}, abs=5e-5)


def test_beta_updating():
    first = p.Beta().update(8, 10)
    assert (first, first.mean, first.interval()) == (p.Beta(9, 3), 0.75, approx((0.48, 0.94), abs=0.005))
    assert first.update(7, 10) == p.Beta().update(15, 20) == p.Beta(16, 6)
    # The exact lower limit is 0.528, which the textbook truncates to 0.52.
    assert p.Beta(16, 6).interval() == approx((0.52, 0.89), abs=0.01)


def test_poisson_rate():
    result = p.poisson_rate([3, 5, 2, 4, 6, 3, 4, 5, 2, 4])
    assert (result.rate, result.interval) == (3.8, approx((2.59, 5.01), abs=0.005))
    assert result.dispersion * result.rate == approx(1.73, abs=0.005)
    assert p.poisson_rate([0, 0]).exact_interval == approx((0, 3.689 / 2), abs=1e-3)


@pytest.mark.parametrize(("false_alarms", "d_prime", "criterion"), [(0.15, 2.08, 0.0), (0.40, 1.29, -0.395)])
def test_both_observers(false_alarms, d_prime, criterion):
    result = p.signal_detection(0.85, false_alarms)
    # The textbook rounds each z to two decimals.
    assert (result.d_prime, result.criterion) == (approx(d_prime, abs=0.01), approx(criterion, abs=0.005))


def test_perfect_rates_need_the_number_of_trials():
    assert p.signal_detection(1, 0, trials=(10, 10)) == p.signal_detection(0.95, 0.05)
    assert p.signal_detection(0.5, 0.5).roc_area == 0.5
    with pytest.raises(InputError, match="trials"):
        p.signal_detection(1, 0.2)


def test_contingency_and_control_limits():
    assert p.contingency(8, 10, 2, 10).difference == approx(0.6)
    assert p.control_limits(5) == approx((0, 11.7), abs=0.05)
