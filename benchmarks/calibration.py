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
        return calibration.ranks({**setting, "max_sweeps": 400}, rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=300)
    parser.add_argument("--first", type=int, default=900, help="replicates of the first setting")
    parser.add_argument("--store", default="results/calibration.jsonl")
    parser.add_argument("--scheduler")
    args = parser.parse_args()
    (name, first), *others = calibration.SETTINGS.items()
    with runner.cluster(args.scheduler) as executor:

        def run(task, setting, replicates):
            return runner.run(task, [setting], replicates, executor=executor, store=args.store)[0]

        study = {name: run(calibration.ranks, first, args.first)}
        study |= {other: run(calibration.ranks, setting, args.replicates) for other, setting in others}
        broken = run(ranks_without_jacobian, first, args.replicates)
    print(calibration.uniformity(study).to_string(index=False))
    print("\nWith the broken moves in place of the first setting:")
    print(calibration.uniformity(study | {name: broken}).head(1).to_string(index=False))


if __name__ == "__main__":
    main()
