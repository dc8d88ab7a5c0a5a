"""The cohorts that several benchmarks share."""

from pathlib import Path

import dberm_pymc as dberm

VARIANTS = {"strain": "c=0", "dose": "gamma=0,omega=0", "rats": "c=0"}


def rats(data: Path, days=(1,)):
    """The public fentanyl extinction sessions, from the folder of reference data."""
    folders, table = [data / f"fentanyl/day{day}" for day in days], data / "fentanyl/subjects.csv"
    return dberm.read(folders, times="T", codes="E", response=22, session_length="H", subjects=table)


def reference_cohort(data: Path, kind: str, suffix: str = ""):
    return rats(data) if kind == "rats" else dberm.read(data / f"cohorts/{kind}{suffix}.csv")


def warm_caches():
    """Load, or compile, all that a fit needs."""
    dberm.fit(dberm.simulate("dose", subjects=3, seed=0), max_sweeps=1, progress=False)
