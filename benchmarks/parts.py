"""The command line of a benchmark that has several parts, and reads the reference data."""

import argparse
from pathlib import Path


def run_parts(description, *parts):
    """Call the parts that are named, or all, with the folder of data."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("parts", nargs="*", choices=by_name)
    args = parser.parse_args()
    for name in args.parts or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name](args.data)
