"""The hierarchical model of Eq. A.8 as plain values: its priors, and the names and shapes of its variables."""
