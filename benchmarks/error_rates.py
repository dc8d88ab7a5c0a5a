"""False effects and coverage under default settings, in null cohorts like the paper's two."""

import argparse

import numpy as np
import pandas as pd

import dberm_pymc as dberm
from dberm_pymc.data import Session
from dberm_pymc.likelihood.averages import MEANS, STARTS, SUBSETS, averages
from dberm_pymc.parameters import NAMES, PAPERS
from dberm_pymc.simulation import STUDY_SIZES, draw_session, draw_subject, population
from dberm_pymc.studies import runner

TICK = 0.01
POPULATION = 20_000


def true_values(study, column):
    """The population's median parameters, which Eq. 4's order moves from the table's, and geometric mean measures."""
    rng, length = np.random.default_rng(0), STUDY_SIZES[study][1]
    medians, sigmas = population(study, None)[column]
    thetas = np.array([draw_subject(medians, sigmas, rng, length) for _ in range(POPULATION)])
    found = averages(thetas, 0.0, length).T
    (mean_length, mean_w, mean_b), (first_length, first_w, first_b) = found[MEANS:STARTS], found[STARTS:]
    measures = {
        "responses": [len(draw_session(theta, length, rng)) + 0.5 for theta in thetas[: POPULATION // 4]],
        "mean_rate": found[SUBSETS - 1],
        "persistence": found[SUBSETS - 1] / found[0],
        "persistence_b": mean_b / first_b,
        "persistence_w": mean_w / first_w,
        "persistence_L": (1 + mean_length) / (1 + first_length),
    }
    parameters = {name: np.median(thetas[:, NAMES.index(name)]) for name in PAPERS}
    return parameters | {name: np.exp(np.log(values).mean()) for name, values in measures.items()}


def null_cohort(setting, rng):
    """Both groups are drawn from one column of one of the paper's tables."""
    study, column = setting["study"], setting["column"]
    count, length = STUDY_SIZES[study]
    sessions = []
    for group, number in np.ndindex(2, count):
        theta = draw_subject(*population(study, None)[column], rng, length)
        times = draw_session(theta, length, rng, resolution=TICK)
        sessions.append(Session(f"{group}.{number}", times, length, columns={"group": "AB"[group]}))
    options = {"max_sweeps": setting["max_sweeps"]} if setting["max_sweeps"] else {}
    fit = dberm.fit(dberm.Data(tuple(sessions)), seed=int(rng.integers(2**31)), progress=False, **options)

    groups, effects = fit.groups(), fit.effects().astype({"credible": float})
    return {
        "converged": fit.converged,
        "sweeps": fit.record.sweeps,
        "groups": groups[["parameter", "lower", "upper"]].to_dict("records"),
        "effects": effects[["parameter", "lower", "upper", "credible"]].to_dict("records"),
    }


def with_truth(result, truth):
    """Only the rows that have a true value; and those of the groups, with it."""
    if "error" in result:
        return result
    groups = [row | {"truth": truth[row["parameter"]]} for row in result["groups"] if row["parameter"] in truth]
    return result | {"groups": groups, "effects": [row for row in result["effects"] if row["parameter"] in truth]}


def rates(results):
    """In percent. `excludes_1` also counts the effects whose verdict was withheld."""
    effects = pd.DataFrame([row for result in results for row in result["effects"]])
    effects = effects.assign(
        credible=effects["credible"] == 1,
        withheld=effects["credible"].isna(),
        excludes_1=(effects["lower"] > 1) | (effects["upper"] < 1),
    )
    groups = pd.DataFrame([row for result in results for row in result["groups"]])
    # A parameter that is 0, and so a persistence of 1, lies outside what the model's logarithms can reach.
    groups = groups[(groups["truth"] > 0) & (np.abs(groups["truth"] - 1) > 1e-9)]
    groups = groups.assign(too_high=groups["lower"] > groups["truth"], too_low=groups["upper"] < groups["truth"])
    groups["covered"] = ~(groups["too_high"] | groups["too_low"])

    tables = []
    for rows, columns in (
        (effects, ["credible", "withheld", "excludes_1"]),
        (groups, ["covered", "too_high", "too_low"]),
    ):
        kinds = np.where(rows["parameter"].isin(PAPERS), "all parameters", "all measures")
        tables.append(pd.concat([rows.groupby(key, sort=False)[columns].mean() for key in ("parameter", kinds)]))
    return (100 * pd.concat(tables, axis=1)).round(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=100, help="for each study; half from each of its columns")
    parser.add_argument("--max-sweeps", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/error_rates.jsonl")
    parser.add_argument("--scheduler")
    args = parser.parse_args()
    settings = [
        {"study": study, "column": column, "max_sweeps": args.max_sweeps}
        for study in STUDY_SIZES
        for column in population(study, None)
    ]
    with runner.cluster(args.scheduler) as executor:
        found = runner.run(
            null_cohort, settings, args.cohorts // 2, seed=args.seed, executor=executor, store=args.store
        )
    for study in STUDY_SIZES:
        results = []
        for setting, rows in zip(settings, found, strict=True):
            if setting["study"] == study:
                truth = true_values(study, setting["column"])
                results += [with_truth(row, truth) for row in rows]
        done = [result for result in results if "error" not in result]
        converged = sum(result["converged"] for result in done)
        print(f"\n## {study}: {len(results)} cohorts, {len(results) - len(done)} failed, {converged} converged")
        print(rates(done).to_string())


if __name__ == "__main__":
    main()
