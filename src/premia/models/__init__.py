"""Models of the risk premium."""
