"""Starting points for `testbed plugins new`, each with a small experiment on planted data."""
