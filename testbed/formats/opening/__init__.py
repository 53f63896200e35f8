"""From a file to its text: compression, encodings, lines and the limits on size."""
