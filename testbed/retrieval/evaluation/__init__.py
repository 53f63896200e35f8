"""Scoring rankings against judgments."""

DEFAULT_MEASURES = ("AP", "nDCG@10", "P@10", "RR")
