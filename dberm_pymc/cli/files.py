"""``dberm inspect`` and ``convert``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import dberm_pymc as dberm
from dberm_pymc.cli import flags
from dberm_pymc.cli.terminal import say, show_data


@flags.with_reading_flags
def inspect(sources: flags.Sources, *, reading: dict[str, Any]) -> None:
    """What a file or a folder holds, and the flags that would read it."""
    say(repr(dberm.inspect(sources, **reading)))


@flags.with_reading_flags
def convert(
    sources: flags.Sources,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.", show_default=False)],
    *,
    reading: dict[str, Any],
) -> None:
    """Write the tidy table: one row a response."""
    from dberm_pymc.cli.output import named_files
    from dberm_pymc.files import write_csv

    data = dberm.read(sources, **reading)
    tables = {out: data.to_frame()}
    if any(len(session.reinforcers) for session in data.sessions):
        tables[out.parent / f"{out.stem}_reinforcers.csv"] = data.reinforcer_frame()
    with named_files(list(tables), flags.input_files(sources, reading), data=True) as output:
        show_data(data)
        for path, table in tables.items():
            write_csv(table, output.staging / path.name)
    say(f"Wrote {out}.")
    for path in list(tables)[1:]:
        say(f"Wrote {path}; give it to --reinforcers.")
