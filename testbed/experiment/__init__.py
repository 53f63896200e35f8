"""Experiments: from a file, to a plan of runs, to a stored version."""
