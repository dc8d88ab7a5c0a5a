"""Results as people read them: tables in the paper's units, prose, and the HTML report."""
