"""From bytes to a table, the same way for every file that a run takes. No finance is here."""
