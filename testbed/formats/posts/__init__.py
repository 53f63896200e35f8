"""Posts of social media, with a file for each platform."""
