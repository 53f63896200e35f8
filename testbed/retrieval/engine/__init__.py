"""Scoring with formulas that are sums over a query's terms."""
