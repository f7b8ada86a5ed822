"""The values and interfaces that every other layer shares."""
