"""The default sampler: a compiled slice sweep that interweaves centred and non-centred moves.

`target` lays a posterior out in arrays; `moves`, `regression`, `jumps` and `swaps` update a chain's state; `run`
repeats them in the order of the `schedule`; `tuning` adapts them between rounds; and `chain` holds all that for Python.
"""
