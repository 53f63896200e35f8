"""Scoring rankings against judgments."""
