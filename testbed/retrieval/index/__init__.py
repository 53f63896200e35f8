"""The inverted index: building it, its segments, and the collection's statistics."""
