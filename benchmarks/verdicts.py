"""How often default settings find a true effect, and call a false one, in each of the scenarios."""

import argparse
import time

import pandas as pd

import dberm_pymc as dberm
from benchmarks.scenarios import SCENARIOS
from dberm_pymc.studies import runner


def judged(setting, rng):
    study = SCENARIOS[setting["scenario"]](rng)
    began = time.perf_counter()
    fit = dberm.fit(study.data, formula=study.formula, seed=int(rng.integers(2**31)), progress=False)
    effects = fit.effects()
    effects = effects[effects["parameter"].isin(fit.variant.free)]
    verdicts = [
        [row.term, row.parameter, None if pd.isna(row.credible) else bool(row.credible)] for row in effects.itertuples()
    ]
    return {
        "variant": fit.variant.name,
        "selected": fit.selection.best,
        "converged": fit.converged,
        "seconds": time.perf_counter() - began,
        "real": study.real,
        "verdicts": verdicts,
        "withheld": effects[effects["credible"].isna()][["parameter", "note"]].to_numpy().tolist(),
    }


def show(name, results):
    done = [result for result in results if "error" not in result]
    converged = sum(result["converged"] for result in done)
    print(f"\n## {name}: {len(results)} studies, {len(results) - len(done)} failed, {converged} converged")
    print(pd.Series([result["selected"] for result in done]).value_counts().to_dict())
    rows = [
        (term, parameter, parameter in result["real"], verdict is True, verdict is None)
        for result in done
        for term, parameter, verdict in result["verdicts"]
    ]
    table = pd.DataFrame(rows, columns=["term", "parameter", "real", "credible", "withheld"])
    print("Percentage of all studies:")
    counts = table.groupby(["real", "term", "parameter"], sort=False)[["credible", "withheld"]].sum()
    print((100 * counts / len(results)).round(1).sort_index(level=0, sort_remaining=False).to_string())
    print(f"Credible among the effects not marked real: {table['credible'][~table['real']].mean():.1%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/verdicts.jsonl")
    args = parser.parse_args()
    settings = [{"scenario": name} for name in args.scenarios]
    by_scenario = runner.run(judged, settings, args.studies, seed=args.seed, store=args.store)
    for name, results in zip(args.scenarios, by_scenario, strict=True):
        show(name, results)


if __name__ == "__main__":
    main()
