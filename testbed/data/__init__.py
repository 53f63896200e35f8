"""Runs, topics, judgments and queries, held in arrays."""
