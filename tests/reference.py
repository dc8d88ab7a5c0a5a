"""A slow, plain version of the likelihood in 60-digit decimals, straight from the equations."""

from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext

import mpmath as mp

from dberm_pymc.parameters import NAMES


def _h(u, k):
    z = k * u
    return u * z * (Decimal(1) / 2 - z / 6) if z < Decimal("1e-15") else u - (1 - (-z).exp()) / k


def _component(k, x, r, censored):
    if censored:
        return (-k * max(x, 0)).exp()
    if k == 0 or x < -r:
        return Decimal(0)
    if r == 0:
        return k * (-k * x).exp()
    if x >= r:
        return k * (-k * (x - r)).exp() * (1 - _h(r, k) / r) ** 2
    return (_h(x + r, k) - 2 * _h(max(x, Decimal(0)), k)) / r**2


def exact_log_density(start, duration, params, censored=False, resolution=0.0):
    with localcontext(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN):
        p = {name: Decimal(params.get(name, 0.0)) for name in NAMES}
        since = max(Decimal(start) - p["c"], 0)
        length = p["L0"] * (-p["gamma"] * since).exp()
        w = (p["w0"] - p["omega"]) * (-p["alpha"] * since).exp() + p["omega"]
        b = (p["b0"] - p["omega"]) * (-p["beta"] * since).exp() + p["omega"]
        x, r = Decimal(duration) - p["delta"], Decimal(resolution)
        return ((length * _component(w, x, r, censored) + _component(b, x, r, censored)) / (1 + length)).ln()


def _survivals(p, w, b):
    h, k = p["tail"], 1 + p["shape"]
    return (
        lambda x: mp.exp(-((mp.gamma(1 + 1 / k) * w * x) ** k)),
        lambda x: (1 + h * b * x / (1 - h)) ** (-1 / h) if h else mp.exp(-b * x),
    )


def _recorded(survival, x, r, censored, kinks=()):
    """The chance that a length rounds to x, per second: the mean over the clock's phase of S(u) - S(u + r)."""

    def alive(u):
        return survival(u) if u > 0 else mp.mpf(1)

    if censored:
        return alive(x)
    if r == 0:
        return -mp.diff(survival, x, h=mp.mpf("1e-15")) if x > 0 else 0
    cuts = [u for kink in (0, *kinks) for u in (kink, kink - r) if x - r < u < x]
    return mp.quad(lambda u: alive(u) - alive(u + r), sorted([x - r, *cuts, x])) / r**2


def wide_log_density(start, duration, params, censored=False, resolution=0.0):
    """The model with tail, shape and strays, from its survival functions alone, by 40-digit quadrature."""
    with mp.workdps(40):
        p = {name: mp.mpf(params.get(name, 0.0)) for name in NAMES}
        since = max(start - p["c"], 0)
        length = p["L0"] * mp.exp(-p["gamma"] * since)
        w = (p["w0"] - p["omega"]) * mp.exp(-p["alpha"] * since) + p["omega"]
        b = (p["b0"] - p["omega"]) * mp.exp(-p["beta"] * since) + p["omega"]
        x, r, reach = duration - p["delta"], mp.mpf(resolution), mp.mpf(0.15)
        bends = [factor / (w or b) for factor in (0.5, 1, 2, 8)]
        within, between = (_recorded(survival, x, r, censored, bends) for survival in _survivals(p, w, b))
        stray = _recorded(lambda u: max(1 - u / reach, 0) ** 2, mp.mpf(duration), r, censored, [reach])
        return mp.log((1 - p["stray"]) * (length * within + between) / (1 + length) + p["stray"] * stray)
