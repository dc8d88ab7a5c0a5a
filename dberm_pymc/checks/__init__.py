"""Goodness of fit, calibrated by simulating and refitting whole sessions."""
