"""Tables and figures as HTML pages, LaTeX and files."""
