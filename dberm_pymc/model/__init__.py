"""The likelihood as a PyMC distribution, and the hierarchical model as a PyMC model."""
