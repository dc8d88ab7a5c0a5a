"""The draws that a run keeps."""

import numpy as np

from dberm_pymc.parameters import Floats

# Draws a chain that suffice for the tables.
USUALLY_KEPT = 1000


class Kept:
    """Evenly spaced draws of all the chains. Beyond `most` a chain, every second one is dropped."""

    def __init__(self, draws: Floats, thin: int = 1, most: int = USUALLY_KEPT) -> None:
        self.draws, self.thin, self.most = draws, thin, most

    @property
    def sweeps(self) -> int:
        """How many sweeps the draws span."""
        return self.draws.shape[1] * self.thin

    def make_room(self, sweeps: int) -> None:
        """Thin the draws, keeping the last, until those of so many more sweeps will fit."""
        while self.draws.shape[1] + sweeps // self.thin > self.most:
            self._halve()

    def add(self, later: "Kept") -> None:
        """Go on with later draws, at the wider of the two spacings."""
        self.make_room(later.sweeps)
        while self.thin < later.thin:
            self._halve()
        self.draws = np.concatenate([self.draws, later.draws[:, :: self.thin // later.thin]], axis=1)

    def _halve(self) -> None:
        self.draws = self.draws[:, ::-2][:, ::-1]
        self.thin *= 2

    def thinned(self) -> "Kept":
        """The same run with no more draws than usual."""
        fewer = Kept(self.draws, self.thin)
        fewer.make_room(0)
        return fewer


def shortened(logs: Floats) -> Floats:
    """The logarithms of single-precision values, which halves a saved fit. Rounding down keeps bounds and order."""
    values = np.exp(logs)
    nearest = values.astype(np.float32)
    lower = np.where(nearest > values, np.nextafter(nearest, np.float32(0)), nearest)
    return np.log(lower.astype(float))
