"""Simulated studies whose truth is known. Any release can be run on them."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

import dberm_pymc as dberm
from dberm_pymc.data import Session

TICK = 0.01
ANIMAL = {"delta": 0.12, "L0": 2.0, "w0": 3.0, "b0": 0.1, "beta": 1e-3}
STEADY = {"delta": 0.12, "L0": 2.0, "w0": 3.0, "b0": 0.06}


class Study(NamedTuple):
    """A cohort, the formula that its author would give, and the parameters in which its groups truly differ."""

    data: dberm.Data
    formula: str | None = None
    real: tuple[str, ...] = ()


def two_groups(rng, control=ANIMAL, treated=ANIMAL, subjects=6, length=1800.0):
    groups = {"control": control, "treated": treated}
    return dberm.simulate(groups, sigma=0.3, subjects=subjects, session_length=length, resolution=TICK, seed=rng)


def with_extra_presses(data, choose, rng):
    """Follow the presses that `choose` picks in each treated animal by another, 10 to 50 ms later."""
    sessions = []
    for session in data.sessions:
        if session.group == "treated":
            chosen = choose(session.times)
            extra = chosen + TICK * rng.integers(1, 6, len(chosen))
            times = np.sort(np.append(session.times, extra)).round(2)
            session = replace(session, times=times[times <= session.length])
        sessions.append(session)
    return dberm.Data(tuple(sessions))


def one_stray(rng):
    return Study(with_extra_presses(two_groups(rng), lambda times: rng.choice(times, 1), rng))


def bouncing(rng):
    return Study(with_extra_presses(two_groups(rng), lambda times: times[rng.random(len(times)) < 0.05], rng))


def halved_delta(rng):
    return Study(two_groups(rng, treated=ANIMAL | {"delta": ANIMAL["delta"] / 2}), real=("delta",))


def strain(rng):
    return Study(dberm.simulate("strain", resolution=TICK, seed=rng), real=("b0", "gamma"))


def dose(rng):
    return Study(dberm.simulate("dose", resolution=TICK, seed=rng), real=("b0", "beta", "c"))


def session(subject, label, columns, animal, shifts, rng, length=900.0):
    """One session of an animal whose log parameters are moved by `shifts`."""
    values = {name: value * np.exp(shift) for (name, value), shift in zip(animal.items(), shifts, strict=True)}
    drawn = dberm.simulate(values, session_length=length, resolution=TICK, seed=rng).sessions[0]
    return replace(drawn, subject=subject, label=label, columns=columns)


def crossover(rng):
    """Six subjects under both conditions. Treatment doubles b0, whose log SD between subjects is 0.9."""
    sessions = []
    for subject in range(6):
        own = rng.normal(0, [0.3, 0.3, 0.3, 0.9])
        for group, ratio in (("control", 1), ("treated", 2)):
            shifts = own + np.log([1, 1, 1, ratio]) + rng.normal(0, 0.1, 4)
            sessions.append(session(str(subject), group, {"group": group}, STEADY, shifts, rng))
    return Study(dberm.Data(tuple(sessions)), real=("b0",))


def own_slopes(rng):
    """Two groups of four over four days. Each animal has slopes of its own, and their mean is 0."""
    sessions = []
    for subject in range(8):
        own, slopes = rng.normal(0, 0.3, 4), rng.normal(0, 0.15, 4)
        for day in range(1, 5):
            shifts = own + slopes * (day - 2.5) + rng.normal(0, 0.2, 4)
            columns = {"group": "AB"[subject % 2], "day": str(day)}
            sessions.append(session(str(subject), str(day), columns, STEADY, shifts, rng, 600.0))
    return Study(dberm.Data(tuple(sessions)), "group * day")


def crossed(rng):
    """Eight animals under each pairing of two factors. Each responds to both in its own way, and on average not."""
    sessions = []
    for subject in range(8):
        own, by_drug, by_cue = rng.normal(0, 0.3, 4), rng.normal(0, 0.25, (2, 4)), rng.normal(0, 0.25, (2, 4))
        for drug, cue in np.ndindex(2, 2):
            shifts = own + by_drug[drug] + by_cue[cue] + rng.normal(0, 0.2, 4)
            columns = {"drug": ("saline", "drug")[drug], "cue": ("dark", "light")[cue]}
            sessions.append(session(str(subject), f"{drug}{cue}", columns, STEADY, shifts, rng, 600.0))
    return Study(dberm.Data(tuple(sessions)), "drug * cue")


def batches(rng):
    """Eight runs of three animals. A whole run belongs to one group, and the runs differ as much as the animals."""
    sessions = []
    for run in range(8):
        shared = rng.normal(0, 0.3, 4)
        for subject in range(3):
            columns = {"group": "AB"[run % 2], "Run": f"run {run}"}
            shifts = shared + rng.normal(0, 0.3, 4)
            sessions.append(session(f"{run}.{subject}", "", columns, STEADY, shifts, rng, 600.0))
    return Study(dberm.Data(tuple(sessions)), "group + (1 | Run)")


def misspecified(next_irt, rng, spread=None):
    """Two groups of five alike, whose IRTs come from `next_irt` and whose log parameters are moved by `spread`."""
    sessions = []
    for subject in range(10):
        shifts = spread() if spread else rng.normal(0, 0.3, len(ANIMAL))
        p = dict(zip(ANIMAL, list(ANIMAL.values()) * np.exp(shifts), strict=True))
        times, within = [rng.exponential(1 / p["b0"])], False
        while times[-1] < 1500:
            b = p["b0"] * np.exp(-p["beta"] * times[-1])
            lag, within = next_irt(p, b, within)
            times.append(times[-1] + p["delta"] + lag)
        stamps = (np.floor(np.array(times[:-1]) / TICK) * TICK).round(2)
        sessions.append(Session(str(subject), stamps, 1500.0, columns={"group": "AB"[subject % 2]}))
    return Study(dberm.Data(tuple(sessions)))


def lognormal_pauses(rng):
    """Pauses keep their mean, and have a log SD of 1.2."""

    def next_irt(p, b, _):
        within = rng.random() < p["L0"] / (1 + p["L0"])
        return rng.exponential(1 / p["w0"]) if within else rng.lognormal(-(1.2**2) / 2, 1.2) / b, within

    return misspecified(next_irt, rng)


def carry_over(rng):
    """The odds that a bout goes on are four times as high after an IRT within one as after a pause."""

    def next_irt(p, b, was_within):
        odds = p["L0"] * (2 if was_within else 0.5)
        within = rng.random() < odds / (1 + odds)
        return rng.exponential(1 / (p["w0"] if within else b)), within

    return misspecified(next_irt, rng)


def correlated(rng):
    """Each pair of an animal's log parameters has a correlation of 0.7."""

    def next_irt(p, b, _):
        within = rng.random() < p["L0"] / (1 + p["L0"])
        return rng.exponential(1 / (p["w0"] if within else b)), within

    def spread():
        return 0.3 * (0.7**0.5 * rng.normal() + 0.3**0.5 * rng.normal(size=len(ANIMAL)))

    return misspecified(next_irt, rng, spread)


# What the treated group has in place of ANIMAL's value, or of 0. For delta there is `halved_delta`.
CHANGED = {
    "L0": 4.0,
    "w0": 6.0,
    "b0": 0.2,
    "gamma": 6e-4,
    "alpha": 4e-4,
    "beta": 2e-3,
    "c": 400.0,
    "omega": 0.02,
}


def only(name, rng):
    """Two groups of five that differ in one parameter alone."""
    return Study(two_groups(rng, treated=ANIMAL | {name: CHANGED[name]}, subjects=5, length=1500.0), real=(name,))


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (one_stray, bouncing, halved_delta, strain, dose, crossover, own_slopes, crossed, batches)
}
SCENARIOS |= {scenario.__name__: scenario for scenario in (lognormal_pauses, carry_over, correlated)}
SCENARIOS |= {f"only_{name}": partial(only, name) for name in CHANGED}
