"""The default sampler: a compiled sweep that interweaves centred and non-centred moves.

target, layout     a posterior and a chain's state as arrays, and how a problem is laid out in them
density, slicing   the pieces of the log posterior, and the slice sampler that the moves share
moves/             one move a file
transport          how far a session follows a move of its mean or SD
carrying           how other parameters' means follow it
proposals          the mixtures that jumps and leaps draw from
schedule, run      which moves a sweep holds, and the loop over them
leaps              which leaps it holds
tuning, mixtures   what the moves learn from earlier draws
scouts, effort     the rare regimes that they learn from as well, and how often each is made
start, chain       a chain, for Python
sampling, kept     rounds of four chains, until `convergence` is satisfied, and the draws that they keep
step               the sweep as a step method of PyMC's
"""
