"""The design's factors, as columns of the tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from dberm_pymc.data import Session
from dberm_pymc.design.formulas import column_of
from dberm_pymc.design.margins import margins, nuisances
from dberm_pymc.hierarchy.problem import Problem


@dataclass(frozen=True, eq=False)
class Labels:
    """Where each group and session of a problem lies in its design."""

    problem: Problem

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each row of the group table, and a column for each variable of interest, holding its level."""
        design = self.problem.design
        labels, of_cell = margins(design)
        examples = np.unique(of_cell, return_index=True)[1]
        averaged = nuisances(design)
        columns = {
            column_of(variable): [design.level_in(variable, cell) for cell in examples]
            for variable in design.values
            if variable not in averaged
        }
        return pd.DataFrame(columns, index=labels)

    @cached_property
    def group_of(self) -> dict[Session, str]:
        """The label of each session's group."""
        labels, of_cell = margins(self.problem.design)
        pairs = zip(self.problem.everyone.sessions, self.problem.design.cell, strict=True)
        return {session: labels[of_cell[cell]] for session, cell in pairs}

    @cached_property
    def factors(self) -> list[str]:
        """The data's columns that the design uses."""
        design = self.problem.design
        batches = [part for term in design.random_effects.values() for part in term.column.split(":")]
        used = {name.lower() for name in (*map(column_of, design.values), *batches)}
        return [column for column in self.problem.data.descriptors() if column.lower() in used]

    def by_group(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table with the column ``group``, followed by the factors that make up its labels."""
        added = self.groups.drop(columns=list(table), errors="ignore")
        return table.join(added, on="group")

    def by_session(self, table: pd.DataFrame) -> pd.DataFrame:
        """A table of sessions followed by their factors. Data without a column ``group`` get the design's groups."""
        data = self.problem.data
        described = data.descriptors().set_index(["subject", "session"])
        added = [name for name in self.factors if name not in table and name in described]
        if not data.values_of("group"):
            described["group"] = [self.group_of[session] for session in data.sessions]
            added.append("group")
        rows = described.loc[pd.MultiIndex.from_frame(table[["subject", "session"]]), added]
        return table.assign(**{name: rows[name].to_numpy() for name in added})

    def in_words(self, group: str) -> str:
        """A group's label, with each level after the name of its factor."""
        levels = self.groups.loc[group]
        return ", ".join(named(factor, level) for factor, level in levels.items()) or group


def named(factor: str, level: str) -> str:
    """``Sex male``; but ``day 2``, or a group's own name, as it is."""
    if factor == "group" or level.lower().startswith(factor.lower()):
        return level
    return f"{factor} {level}"
