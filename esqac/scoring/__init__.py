"""Weights, the profiles that name them, and the score that they give."""
