"""The shell around the library: command line, plugins, run folders, cache and trackers."""
