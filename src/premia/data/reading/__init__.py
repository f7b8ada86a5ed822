"""Giving the columns of a table their meaning in finance, up to a raw panel."""
