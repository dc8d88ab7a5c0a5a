"""The hierarchical model of Eq. A.8: its priors, samplers, tables and storage."""
