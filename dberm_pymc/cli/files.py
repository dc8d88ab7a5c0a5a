"""``dberm inspect`` and ``convert``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import dberm_pymc as dberm
from dberm_pymc.cli import flags
from dberm_pymc.cli.terminal import say, show_data
from dberm_pymc.errors import InputError


def inspect(
    file: Annotated[Path, typer.Argument(show_default=False)],
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
) -> None:
    """What a raw file holds, and the flags that would read it."""
    say(repr(dberm.inspect(file, sheet=sheet)))


@flags.with_reading_flags
def convert(
    sources: flags.Sources,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.", show_default=False)],
    *,
    reading: dict[str, Any],
) -> None:
    """Write the tidy table: one row a response."""
    from dberm_pymc.files import write_csv

    data = dberm.read(sources, **reading)
    inputs = {session.source.partition(", sheet ")[0] for session in data.sessions}
    inputs |= {reading["subjects"], reading["reinforcers"]}
    reinforcers = out.with_name(f"{out.stem}_reinforcers.csv")
    reinforced = any(len(session.reinforcers) for session in data.sessions)
    outputs = [out, reinforcers] if reinforced else [out]
    if clash := {Path(path).resolve() for path in inputs if path} & {path.resolve() for path in outputs}:
        raise InputError(f"{clash.pop()} is one of the inputs. Choose another --out.")
    show_data(data)
    write_csv(data.to_frame(), out)
    say(f"Wrote {out}.")
    if reinforced:
        write_csv(data.reinforcer_frame(), reinforcers)
        say(f"Wrote {reinforcers}; give it to --reinforcers.")
