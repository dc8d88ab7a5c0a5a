"""The real studies: what the wider model gains, and whether verdicts change with the seed or the variant."""

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from benchmarks.cohorts import mice, pigeons, rats
from benchmarks.parts import run_parts
from dberm_pymc.results.comparison import pointwise_loo

STUDIES = {
    "rats": (lambda folder: rats(folder, range(1, 6)), "group * C(day)"),
    "mice": (mice, "Strain * Sex"),
    "pigeons": (pigeons, None),
}
# LOO averages over thousands of intervals, and settles long before the slowest group mean does.
LOO_SWEEPS = {"rats": 1500, "mice": 1500, "pigeons": 250}


def loo(folder):
    """The default model against the paper's choice, by leave-one-out."""
    for name, (read, formula) in STUDIES.items():
        data = read(folder)
        options = {"formula": formula, "seed": 1, "max_sweeps": LOO_SWEEPS[name], "progress": False}
        wide, paper = (dberm.fit(data, variant, **options) for variant in (None, "paper"))
        gains = pointwise_loo(wide)[0] - pointwise_loo(paper)[0]
        error = np.sqrt(len(gains) * gains.var())
        r_hats = [round(fit.diagnostics["r_hat"].max().item(), 2) for fit in (wide, paper)]
        print(
            f"{name}: {wide.variant} over {paper.variant} by {gains.sum():.0f} (SE {error:.0f}), "
            f"{100 * gains.mean():.1f} in 100 intervals; largest R-hats {r_hats}",
            flush=True,
        )


def checks(folder):
    """The day-1 rats that the distribution check flags."""
    for variant in (None, "paper"):
        fit = dberm.fit(rats(folder), variant, seed=1, progress=False)
        table = dberm.check(fit, seed=1).table.query("check == 'distribution'")
        print(f"{fit.variant}: {(table['p_value'] <= 0.05).sum()} of {len(table)} flagged", flush=True)


def seeds(folder):
    """Each effect's verdict under ten seeds."""
    for name, data in {"dose.csv": dberm.read(folder / "cohorts/dose.csv"), "day 1": rats(folder)}.items():
        selection = dberm.select(data)
        fits = [dberm.fit(data, selection, seed=seed, progress=False) for seed in range(1, 11)]
        verdicts = pd.DataFrame([fit.effects().set_index("parameter")["credible"] for fit in fits]).astype(object)
        verdicts = verdicts[list(fits[0].variant.core.free)].fillna("none")
        print(f"{name}: {sum(fit.converged for fit in fits)} converged", [fit.record.sweeps for fit in fits])
        print(verdicts.value_counts().to_string(), flush=True)


def variants(folder):
    """The five-day rats' effects with and without a delay: the shift between them, in posterior SDs."""
    read, formula = STUDIES["rats"]
    fits = [
        dberm.fit(read(folder), name, formula=formula, seed=1, progress=False) for name in ("gamma=0", "c=0,gamma=0")
    ]
    for fit in fits:
        effects = fit.effects()
        print(f"{fit.variant}: converged {fit.converged}", *dberm.headline(fit), sep="\n")
        print(effects[(effects["term"] == "day 4 / day 1") & (effects["parameter"] == "delta")].iloc[0, :7].to_dict())
    drug = fits[0].problem.contrasts["b0"][0]
    for name in ("persistence", "mean_rate", "beta"):
        means = [fit.posterior.get(f"mu_{name}") if name == "beta" else fit.measurer.measures[name].mu for fit in fits]
        one, other = (mu @ drug.cells for mu in means)
        shift = abs(np.median(one) - np.median(other)) / min(one.std(), other.std())
        print(f"{drug.term}, {name}: {np.exp(np.median(one)):.2f} and {np.exp(np.median(other)):.2f}, {shift:.2f} SD")


if __name__ == "__main__":
    run_parts(__doc__, loo, checks, seeds, variants)
