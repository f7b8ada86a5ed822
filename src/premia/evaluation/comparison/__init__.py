"""Several runs side by side: which are alike, how they rank, and what the design choices do."""
