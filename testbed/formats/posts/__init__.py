"""What each platform of social media writes, turned into flat posts: a file for each, and a row in `platforms`."""
