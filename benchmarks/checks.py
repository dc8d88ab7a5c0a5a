"""How often the model checks reject true sessions, and cohorts whose pauses have another shape."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from benchmarks.cohorts import VARIANTS
from dberm_pymc.likelihood.density import trajectories
from dberm_pymc.parameters import DELTA, as_vector
from dberm_pymc.studies import runner

# Each pause as a multiple of the model's mean pause.
PAUSES = {
    "log-normal pauses": lambda rng: rng.lognormal(-0.125, 0.5),
    "a third, long kind of pause": lambda rng: rng.exponential() * (25 if rng.random() < 0.04 else 1),
}


def redrawn(session, theta, pause, rng):
    grid = np.linspace(0, session.length, 2000)
    curves, times = trajectories(theta, grid), [rng.exponential(10)]
    while times[-1] < session.length:
        length, w, b = curves[:, np.searchsorted(grid, times[-1])]
        within = rng.random() < length / (1 + length)
        times.append(times[-1] + theta[DELTA] + (rng.exponential(1 / w) if within else pause(rng) / max(b, 1e-12)))
    return replace(session, times=(np.floor(np.array(times[:-1]) * 100) / 100).round(2))


def checked(setting, rng):
    data = dberm.simulate(setting["study"], resolution=0.01, seed=rng)
    if pause := PAUSES.get(setting["truth"]):
        pairs = zip(data.sessions, dberm.true_values(data).to_dict("records"), strict=True)
        data = dberm.Data(tuple(redrawn(session, as_vector(theta), pause, rng) for session, theta in pairs))
    checks = dberm.check(dberm.fit_ml(data, VARIANTS[setting["study"]]), seed=int(rng.integers(2**31)))
    return {"passed": checks.passed, "p": checks.table.dropna()[["check", "p_value"]].to_numpy().tolist()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=16, help="true ones of each kind; half as many of each misfit")
    count, rows = parser.parse_args().cohorts, []
    for truth in ("the model", *PAUSES):
        settings = [{"study": study, "truth": truth} for study in ("strain", "dose")]
        for setting, results in zip(
            settings, runner.run(checked, settings, count // (1 + (truth in PAUSES))), strict=True
        ):
            p = pd.DataFrame([row for result in results for row in result["p"]], columns=["check", "p"])
            rejected = f"{sum(result['passed'] is False for result in results)} of {len(results)}"
            rates = (p["p"] <= 0.05).groupby(p["check"]).mean().to_dict()
            rows.append(setting | {"sessions": len(p) // len(rates), **rates, "cohorts_rejected": rejected})
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
