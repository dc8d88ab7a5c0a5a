"""The default sampler: a compiled slice sweep that interweaves centred and non-centred moves.

`target` lays a posterior out in arrays, `moves` and `regression` update a chain's state, `run` repeats them,
`tuning` adapts them during warm-up, and `chain` holds all that for Python.
"""
