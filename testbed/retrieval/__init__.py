"""Retrieval: the scoring engine, search, evaluation and the task."""
