"""Fitting to a log: the weights of a profile."""
