"""Simulation-based calibration of the default sampler, and the same test on a sampler with a broken move."""

import argparse
from unittest.mock import patch

from dberm_pymc.bayes.sweep import tuning
from dberm_pymc.studies import calibration, runner


def ranks_with_broken_jump(setting, rng):
    """The jump's acceptance ratio uses a density four times as wide as the one that it draws from."""
    fit_mixture = tuning.fit_mixture

    def fit_wrongly(mixtures, s, *draws):
        fit_mixture(mixtures, s, *draws)
        mixtures.whiten[s] /= 4

    with patch.object(tuning, "fit_mixture", fit_wrongly):
        return calibration.ranks({**setting, "max_sweeps": 400}, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=300)
    parser.add_argument("--store", default="results/calibration.jsonl")
    parser.add_argument("--scheduler")
    args = parser.parse_args()
    names, settings = list(calibration.SETTINGS), list(calibration.SETTINGS.values())
    with runner.cluster(args.scheduler) as executor:
        results = runner.run(calibration.ranks, settings, args.replicates, executor=executor, store=args.store)
        broken = runner.run(ranks_with_broken_jump, settings[:1], args.replicates, executor=executor, store=args.store)
    study = dict(zip(names, results, strict=True))
    print(calibration.uniformity(study).to_string(index=False))
    print("\nWith the broken move in place of the first setting:")
    print(calibration.uniformity(study | {names[0]: broken[0]}).head(1).to_string(index=False))


if __name__ == "__main__":
    main()
