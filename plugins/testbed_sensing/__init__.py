"""Estimators that turn social media into measurements: intensity maps and the most active users."""
