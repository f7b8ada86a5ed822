"""Rules that turn a forecast into weights."""
