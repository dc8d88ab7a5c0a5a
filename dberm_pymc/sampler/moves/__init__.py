"""The moves of the sweep. Each leaves the posterior as it is, and answers one difficulty.

    own       one session's value                                  the plain Gibbs step
    effect    a random effect with its sessions                    a small residual SD
    column    a coefficient with its sessions                      a small SD, or a plateau
    scale     an SD with its residuals or random effects           the funnel at a small SD
    stretch   a group's mean and SD, about its highest member      a group half on a plateau
    regress   SDs, coefficients and effects, given the sessions    well-determined sessions
    jump      all of one session's values at once                  several modes
    leap      a cell's or a subject's means, with fresh sessions   modes that sessions share
    swap      the roles of the two exponentials                    a session that is nearly Poisson

The first five are slice updates along a `line`.
"""
