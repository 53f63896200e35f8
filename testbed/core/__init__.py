"""What everything else stands on: methods, tasks, errors and the registry of plugins."""
