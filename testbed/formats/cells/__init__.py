"""Columns: their names, and their values as people and programs write them."""
