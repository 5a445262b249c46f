"""Fit a small judge to labelled answers, and find the threshold that keeps it to a budget."""
