"""The top-m sensors, one a file, and what they share."""
