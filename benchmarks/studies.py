"""The whole `dberm fit` on each real study with default settings: its time, and the size of what it writes.

To set it beside another release, name a folder that holds that release's package.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

RIG = ["--times", "T", "--codes", "E", "--response", "22", "--session-length", "H"]
DBERM = [sys.executable, "-P", "-c", "from dberm_pymc.cli import main; main()"]


def arguments(data):
    rats = [*RIG, "--subjects", data / "fentanyl/subjects.csv"]
    days = [data / f"fentanyl/day{day}" for day in range(1, 6)]
    key = ["--subjects", data / "mice/Golden R01 Behavior Master Key.xlsx", "--subject-column", "TagNumber"]
    mice = [data / "mice/sessions", *RIG, *key, "--where", "program=Golden_Liq_SelfAdmin_EXT"]
    return {
        "day1": ([days[0], *rats], []),
        "rats": ([*days, *rats], ["--formula", "group * C(day)"]),
        "mice": (mice, ["--formula", "Strain * Sex"]),
        "pigeons": ([data / "pigeons/responses.csv", "--reinforcers", data / "pigeons/reinforcers.csv"], []),
    }


def timed(package, words, out):
    began = time.perf_counter()
    command = [*DBERM, "fit", *words, "--out", out]
    status = subprocess.run(
        command, stdout=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": str(package)}
    ).returncode
    sizes = {f"{name} MB": (out / name).stat().st_size / 1e6 for name in ("fit.nc", "report.html")}
    return {"seconds": time.perf_counter() - began, "converged": status == 0, **sizes}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("studies", nargs="+", choices=arguments(Path()))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--beside", type=Path, help="another release; it reads the study as a tidy table")
    parser.add_argument("--out", type=Path, default=Path("results/studies"))
    args = parser.parse_args()
    rows = []
    for study in args.studies:
        reading, design = arguments(args.data)[study]
        for seed in args.seeds:
            options = [*design, "--seed", str(seed)]
            result = timed(Path(__file__).parents[1], [*reading, *options], args.out / f"{study}_{seed}")
            rows.append({"study": study, "release": "this", "seed": seed, **result})
            if args.beside:
                with tempfile.TemporaryDirectory() as folder:
                    table = Path(folder) / "tidy.csv"
                    subprocess.run([*DBERM, "convert", *reading, "--out", table], stdout=subprocess.DEVNULL, check=True)
                    result = timed(args.beside, [table, *options], Path(folder) / "out")
                rows.append({"study": study, "release": "other", "seed": seed, **result})
            print(*rows[-2:], sep="\n", file=sys.stderr, flush=True)
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main()
