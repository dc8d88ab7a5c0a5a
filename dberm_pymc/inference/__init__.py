"""From data and options to a finished fit."""
