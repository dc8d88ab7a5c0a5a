"""Coverage in factorial and crossover studies, what pairing gains, and how close updating is to a joint fit."""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.parameters import B0, COUNT, as_vector
from dberm_pymc.simulation import draw_session
from dberm_pymc.studies import runner

ANIMAL = as_vector({"delta": 0.12, "L0": 2.0, "w0": 3.0, "b0": 0.06})
LENGTH = 900.0


def session(subject, label, columns, logs, rng):
    times = draw_session(ANIMAL * np.exp(logs), LENGTH, rng, resolution=0.01)
    return Session(subject, times, LENGTH, label, columns)


def on_b0(ratio):
    return np.log(ratio) * (np.arange(len(ANIMAL)) == B0)


def outcome(data, truth, rng, **options):
    """For each effect: whether its interval holds the truth, which is 1 unless given, and whether it is credible."""
    fit = dberm.fit(data, "berm", seed=int(rng.integers(2**31)), progress=False, **options)
    rows = []
    for row in fit.effects().query("parameter in @fit.variant.free").fillna({"credible": False}).itertuples():
        true = truth.get(row.term, 1.0) if row.parameter == "b0" else 1.0
        rows.append([true != 1, bool(row.lower <= true <= row.upper), bool(row.credible)])
    return {"converged": fit.converged, "effects": rows}


def factorial(setting, rng):
    """An unbalanced 2 x 2 of 18 subjects; treatment doubles b0 in males and triples it in females."""
    sessions = [
        session(f"{group}{sex}{i}", "", {"group": group, "sex": sex}, on_b0(ratio) + rng.normal(0, 0.3, COUNT), rng)
        for (group, sex), ratio, size in zip(product("AB", "mf"), (1, 1, 2, 3), (5, 4, 4, 5), strict=True)
        for i in range(size)
    ]
    truth = {"B / A": 6**0.5, "f / m": 1.5**0.5, "(B / A) x (f / m)": 1.5}
    return outcome(dberm.Data(tuple(sessions)), truth, rng, formula="group * sex")


def crossover(setting, rng):
    """Six subjects under both conditions; treatment doubles b0, whose log SD between subjects is 0.9."""
    sessions = []
    for subject in range(6):
        own = rng.normal(0, 0.3, COUNT) * (1 + 2 * (on_b0(2) > 0))
        for group, ratio in (("A", 1), ("B", 2)):
            mean = own + on_b0(ratio) + rng.normal(0, setting["effect_sd"], COUNT)
            for repeat in range(setting["repeats"]):
                sessions.append(
                    session(str(subject), f"{group}{repeat}", {"group": group}, mean + rng.normal(0, 0.1, COUNT), rng)
                )
    if not setting["paired"]:
        sessions = [replace(one, subject=one.name) for one in sessions]
    return outcome(dberm.Data(tuple(sessions)), {"B / A": 2.0}, rng)


def updating(setting, rng):
    """Gaps between the medians of mu, in SDs of the joint fit's posterior."""
    first, second = (dberm.simulate(setting["study"], resolution=0.01, seed=rng) for _ in range(2))
    second = dberm.Data(tuple(replace(one, subject=f"second {one.subject}") for one in second.sessions))
    options = {"variant": setting["variant"], "seed": 1, "progress": False}
    # Only the first fit's data and priors are used, so its own chains can be short.
    updated = dberm.fit(second, priors=dberm.fit(first, max_sweeps=1, **options), **options)
    joint = dberm.fit(dberm.Data(first.sessions + second.sessions), **options)
    gaps = {}
    for name in joint.variant.pooled:
        one, other = (fit.posterior[f"mu_{name}"].reshape(-1, 2) for fit in (updated, joint))
        gaps[name] = float((np.abs(np.median(one, axis=0) - np.median(other, axis=0)) / other.std(axis=0)).max())
    return gaps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=60)
    parser.add_argument("--pairs", type=int, default=1, help="pairs of cohorts of each kind, for updating")
    parser.add_argument("--store", type=Path, default=Path("results/designs.jsonl"))
    args, rows = parser.parse_args(), []
    studies = {
        "2 x 2": (factorial, {}),
        "crossover": (crossover, {"repeats": 1, "effect_sd": 0.0, "paired": True}),
        "crossover, analysed unpaired": (crossover, {"repeats": 1, "effect_sd": 0.0, "paired": False}),
        "crossover, repeated, effects differ": (crossover, {"repeats": 2, "effect_sd": 0.25, "paired": True}),
    }
    for name, (task, setting) in studies.items():
        (results,) = runner.run(task, [setting], args.replicates, store=args.store)
        real, covered, credible = np.array([row for result in results for row in result.get("effects", [])]).T
        rows.append(
            {
                "study": name,
                "converged": sum(result.get("converged", 0) for result in results),
                "coverage": covered.mean(),
            }
            | {
                "coverage_of_real": covered[real].mean(),
                "false": credible[~real].mean(),
                "found": credible[real].mean(),
            }
        )
    print(pd.DataFrame(rows).round(3).to_string(index=False), flush=True)
    settings = [{"study": "strain", "variant": "c=0"}, {"study": "dose", "variant": "gamma=0,omega=0"}]
    for setting, results in zip(settings, runner.run(updating, settings, args.pairs, store=args.store), strict=True):
        print(
            f"\nUpdating, {setting['study']}, "
            f"{setting['variant']}:\n{pd.DataFrame(results).round(2).to_string(index=False)}"
        )


if __name__ == "__main__":
    main()
