"""Turning the files that researchers have into a raw panel."""
