"""From an experiment's file to a checked `Experiment`."""
