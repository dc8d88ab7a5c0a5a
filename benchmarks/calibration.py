"""Simulation-based calibration of the default sampler, and the same test on a sampler with broken moves."""

import argparse
from unittest.mock import patch

from benchmarks import ranks as calibration
from dberm_pymc.sampler import chain
from dberm_pymc.studies import runner


def ranks_without_jacobian(setting, rng):
    """The moves of each SD leave out the Jacobian of its logarithm, which is one power of it."""
    make_target = chain.make_target

    def make_wrongly(problem):
        target = make_target(problem)
        target.spreads.power[:] -= 1
        return target

    with patch.object(chain, "make_target", make_wrongly):
        return calibration.ranks(setting, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--store", default="results/calibration.jsonl")
    parser.add_argument("--scheduler")
    args = parser.parse_args()
    names, settings = zip(*calibration.SETTINGS.items(), strict=True)
    with runner.cluster(args.scheduler) as executor:
        options = {"seed": args.seed, "executor": executor, "store": args.store}
        study = dict(zip(names, runner.run(calibration.ranks, settings, args.replicates, **options), strict=True))
        [broken] = runner.run(ranks_without_jacobian, settings[:1], args.replicates, **options)
    print(calibration.uniformity(study).to_string(index=False))
    print("\nWith the broken moves in place of the first setting:")
    print(calibration.uniformity(study | {names[0]: broken}).head(1).to_string(index=False))


if __name__ == "__main__":
    main()
