"""The kinds of IRT, a module each: its density on a clock, its survival and its quantiles.

    exponential   either of the paper's two components
    lomax         pauses between bouts, once they have a `tail`
    weibull       IRTs within bouts, once they have a `shape`
    strays        the few IRTs that may be shorter than delta

Both ends of a recorded IRT were rounded to the clock's tick r, so its density is convolved with a triangle of
half-width r. That equals the second difference, over r^2, of either integral

    J(x) = the integral of 1 - S from 0 to x          K(x) = the integral of S from x on

where S is the survival function. Where the density hardly changes within a tick those differences cancel, and a
Taylor series takes their place: f + r^2 f'' / 12 + r^4 f'''' / 360.
"""
