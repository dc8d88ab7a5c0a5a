"""The default sampler: a compiled sweep that interweaves centred and non-centred moves.

target, layout     a posterior and a chain's state as arrays, and how a problem is laid out in them
density, slicing   the pieces of the log posterior, and the slice sampler that the moves share
moves/             one move a file
schedule, run      which moves a sweep holds, and the loop over them
tuning, mixtures   what the moves learn from earlier draws
leaps              the same two matters, for the leaps
start, chain       a chain, for Python
sampling, kept     rounds of four chains, until `convergence` is satisfied, and the draws that they keep
step               the sweep as a step method of PyMC's
"""
