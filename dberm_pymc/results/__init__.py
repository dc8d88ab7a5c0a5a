"""A finished fit: its tables, verdicts, storage and leave-one-out comparison."""
