"""Studies of many simulate-and-fit runs: power, calibration and error rates."""
