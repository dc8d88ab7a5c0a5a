"""A slow, plain version of the likelihood in 60-digit decimals, straight from the equations."""

from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext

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
