"""``dberm simulate`` and ``power``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import dberm_pymc as dberm
from dberm_pymc.cli import flags
from dberm_pymc.cli.terminal import say, show


def simulate(
    source: Annotated[
        str, typer.Argument(help="strain or dose, like the paper's studies; or a table such as groups.csv.")
    ] = "strain",
    out: Annotated[Path, typer.Option(metavar="FILE", help="The tidy CSV to write.")] = Path("simulated.csv"),
    subjects: Annotated[
        int | None, typer.Option(min=1, help="In each group.", show_default="the study's, or 8")
    ] = None,
    session_length: Annotated[
        float | None, typer.Option(help="In seconds.", show_default="the study's, or 3600")
    ] = None,
    resolution: Annotated[float, typer.Option(min=0, help="The clock's tick in seconds.")] = 0.01,
    seed: flags.Seed = None,
) -> None:
    """Simulate a cohort, and write it with its generating values."""
    from dberm_pymc.cli.output import named_files
    from dberm_pymc.files import write_csv

    data = dberm.simulate(source, subjects=subjects, session_length=session_length, resolution=resolution, seed=seed)
    truth = out.parent / f"{out.stem}_truth.csv"
    with named_files([out, truth], [Path(source)], data=True) as output:
        write_csv(data.to_frame(), output.staging / out.name)
        write_csv(dberm.true_values(data).rename_axis("subject").reset_index(), output.staging / truth.name)
    say(f"Simulated {data!r}.\nWrote {out}, and the generating values to {truth}.")


def power(
    source: Annotated[
        Path, typer.Argument(help="A saved fit, or a table of group medians and SDs.", show_default=False)
    ],
    out: flags.Out,
    ratio: Annotated[float, typer.Option(help="The treated group's median over the control's.")] = 2.0,
    parameters: Annotated[
        list[str] | None,
        typer.Option("--parameters", "--parameter", metavar="NAME", help="Repeatable.", show_default="each"),
    ] = None,
    subjects: Annotated[
        list[int] | None, typer.Option(help="In each group. Repeatable.", show_default="6, 10, 16")
    ] = None,
    session_length: Annotated[
        list[float] | None, typer.Option(help="In seconds. Repeatable.", show_default="the fit's")
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="The source's group to use as the control.", show_default="the first")
    ] = None,
    priors: Annotated[str, typer.Option(metavar="flat|weak")] = "flat",
    resolution: flags.Resolution = None,
    replicates: Annotated[int, typer.Option(min=1, help="Simulated studies for each combination.")] = 50,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None,
) -> None:
    """The probability of detecting a ratio, by number of subjects and session length. Run it again to resume."""
    from dberm_pymc.cli.output import results_folder
    from dberm_pymc.studies.runner import cluster

    given = {"parameters": parameters, "subjects": subjects, "session_length": session_length}
    grid: dict[str, Any] = {name: values for name, values in given.items() if values}
    options: dict[str, Any] = {
        "ratio": ratio,
        "group": group,
        "priors": priors,
        "resolution": resolution,
        "replicates": replicates,
    }
    names = ("power.csv", "power.png", "power.pdf")
    with results_folder(out, names, [source]) as output, cluster(scheduler) as executor:
        store = output.folder / "replicates.jsonl"
        table = dberm.power(source, executor=executor, store=store, seed=seed, **grid, **options)
        output.tables({"power": table})
        figure = dberm.plots.power(table)
        for name in names[1:]:
            figure.savefig(output.staging / name, dpi=200)
        output.publish()
    show(table.round(2))
    say(f"The table and the plot are in {out}.")
