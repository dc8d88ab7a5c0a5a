"""From response times to the intervals that the kernel reads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dberm_pymc.arguments import as_number
from dberm_pymc.data import Data, Session
from dberm_pymc.errors import InputError, listing
from dberm_pymc.likelihood.components import strays
from dberm_pymc.likelihood.kernel import CENSORED, DURATION, ENDED, KIND, PADDING, START
from dberm_pymc.likelihood.lanes import SINGLE_WIDTH, WIDTH
from dberm_pymc.parameters import FLOOR, Floats
from dberm_pymc.ticks import DECIMALS, clock_tick
from dberm_pymc.variants import Variant


def as_table(start: ArrayLike, duration: ArrayLike, censored: ArrayLike, width: int = WIDTH) -> Floats:
    """The kernel's table of intervals, in the order given. The padding to whole vectors repeats the last."""
    count = np.size(start)
    table = np.empty((KIND + 1, count + -count % width))
    rows = table[:, :count]
    rows[START], rows[DURATION], rows[KIND] = start, duration, np.where(censored, CENSORED, ENDED)
    table[:, count:] = rows[:, -1:]
    table[KIND, count:] = PADDING
    return table


@dataclass(frozen=True, eq=False)
class Intervals:
    """A session's IRTs and its censored last interval, in the order of time."""

    start: Floats
    duration: Floats
    censored: NDArray[np.bool_]

    @classmethod
    def of(cls, session: Session) -> "Intervals":
        """Those with start <= reinforcer < end hold eating, not a pause between bouts, and are left out."""
        end = np.append(session.times, session.length)[1:]
        censored = np.arange(len(end)) == len(end) - 1
        keep = np.searchsorted(session.reinforcers, session.times) == np.searchsorted(session.reinforcers, end)
        whole = cls(session.times, (end - session.times).round(DECIMALS), censored)
        return whole.subset(keep & ~(censored & session.open_ended))

    def __len__(self) -> int:
        return len(self.start)

    def subset(self, keep: NDArray[np.bool_]) -> "Intervals":
        """The intervals where `keep` is true."""
        return Intervals(self.start[keep], self.duration[keep], self.censored[keep])

    @property
    def irts(self) -> Floats:
        """The durations that a response ended."""
        return self.duration[~self.censored]

    def could_stray(self, resolution: float) -> NDArray[np.bool_]:
        """Which IRTs are short enough to be strays."""
        return self.irts - resolution < strays.REACH - 1e-9

    def delta_limit(self, resolution: float, with_strays: bool = False) -> float:
        """The refractory period can be no longer than this."""
        binding = self.irts[~self.could_stray(resolution)] if with_strays else self.irts
        return float(binding.min(initial=np.inf)) + resolution

    @cached_property
    def table(self) -> Floats:
        """The kernel's table, with the censored and the shortest first: its slow cases then share a block."""
        order = np.lexsort((self.duration, ~self.censored))
        return as_table(self.start[order], self.duration[order], self.censored[order])

    @property
    def single_table(self) -> NDArray[np.float32]:
        """The same in single precision, in which the kernel is over twice as fast."""
        start, duration, kind = self.table[:, : len(self)]
        return as_table(start, duration, kind == CENSORED, SINGLE_WIDTH).astype(np.float32)


def prepare(data: Data, variant: Variant, resolution: float | None) -> tuple[list[Intervals], float]:
    """The intervals of each responding session and the resolution in force, once they are known to suit `variant`."""
    if not data.responding:
        raise InputError("No session has a response. Check --response and --window.")
    if variant.decays and any(session.open_ended for session in data.sessions):
        raise InputError(
            "--session-length last drops the silence after the last response, which is the evidence for a decline. "
            "Give the sessions' real length, or a variant without decay: berm, biexponential or poisson."
        )
    tick = data.tick if resolution is None else as_number(resolution, "The resolution", least=0)
    if resolution is None:
        _check_one_clock(data)
    intervals = [Intervals.of(session) for session in data.responding]
    pairs = zip(data.responding, intervals, strict=True)
    if tied := [session.place for session, spans in pairs if spans.delta_limit(tick) <= np.exp(FLOOR)]:
        raise InputError(
            f"{listing(tied, 4)}: two responses share a time stamp, which resolution 0 cannot explain. "
            "Give the clock's tick as --resolution, or remove doubled stamps with --debounce."
        )
    return intervals, tick


def _check_one_clock(data: Data) -> None:
    for session in data.responding:
        irts = np.diff(session.times[:500]).round(DECIMALS)
        if len(np.unique(irts)) >= 30 and (own := clock_tick(irts)) > 5 * max(data.tick, 0.002):
            raise InputError(
                f"{session.place} is on a clock of {own:g} s, and other sessions on one of {data.tick:g} s. "
                f"Give the coarser as --resolution {own:g}, or analyse the rigs apart."
            )
