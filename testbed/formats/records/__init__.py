"""Records that programs write."""
