"""What a result depends on, and the cache of what is derived."""
