"""The likelihood of Eqs. 2, 4 and A.2: one kernel for sampling, maximum likelihood and LOO."""
