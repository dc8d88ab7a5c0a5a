"""The cohorts that several benchmarks share."""

from dataclasses import replace
from pathlib import Path

import dberm_pymc as dberm

VARIANTS = {"strain": "c=0", "dose": "gamma=0,omega=0", "rats": "c=0"}


def rats(data: Path, days=(1,)):
    """The public fentanyl extinction sessions, from the folder of reference data."""
    folders, table = [data / f"fentanyl/day{day}" for day in days], data / "fentanyl/subjects.csv"
    return dberm.read(folders, times="T", codes="E", response=22, session_length="H", subjects=table)


def mice(data: Path):
    """The public oral fentanyl extinction sessions."""
    return dberm.read(
        data / "mice/sessions",
        subjects=data / "mice/Golden R01 Behavior Master Key.xlsx",
        subject_column="TagNumber",
        where="program=Golden_Liq_SelfAdmin_EXT",
        times="T",
        codes="E",
        response=22,
        session_length="H",
    )


def pigeons(data: Path):
    return dberm.read(data / "pigeons/responses.csv", reinforcers=data / "pigeons/reinforcers.csv")


def reference_cohort(data: Path, kind: str, suffix: str = ""):
    return rats(data) if kind == "rats" else dberm.read(data / f"cohorts/{kind}{suffix}.csv")


def tenfold(seed):
    """Ten strain-like cohorts; their subjects as one; and the first's for ten times as long, with slower decay.

    The first is the one whose number of responses is nearest the mean.
    """
    many = dberm.simulate("strain", subjects=60, resolution=0.01, seed=seed)
    tenths = [dberm.Data(many.sessions[first::10]) for first in range(10)]
    tenths.sort(key=lambda data: abs(data.responses - many.responses / 10))
    truth = dberm.true_values(many)
    truth[["gamma", "alpha", "beta"]] /= 10
    animals = {session.subject: truth.loc[session.subject].to_dict() for session in tenths[0].sessions}
    longer = dberm.simulate(animals, session_length=10 * many.longest, resolution=0.01, seed=seed)
    pairs = zip(tenths[0].sessions, longer.sessions, strict=True)
    return tenths, many, dberm.Data(tuple(replace(old, times=new.times, length=new.length) for old, new in pairs))


def warm_caches():
    """Load, or compile, all that a fit needs."""
    dberm.fit(dberm.simulate("dose", subjects=3, seed=0), max_sweeps=1, progress=False)
