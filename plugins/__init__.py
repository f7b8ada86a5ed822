"""Components written against the public API alone."""
