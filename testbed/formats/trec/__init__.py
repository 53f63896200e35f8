"""TREC's own formats."""
