"""Sphinx's settings for `make docs`.

The source folder is the repository's root, so that a link leads to the same file on the site as on
GitHub. The pages are plain Markdown: `site_pages` adds what only the site has.
"""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "premia"
release = installed_version("premia")
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md"]
exclude_patterns = [".*", "build", "outputs"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "site_pages"]

myst_heading_anchors = 4
default_role = "literal"  # docstrings mark code with single backticks
autodoc_member_order = "bysource"
autodoc_class_signature = "separated"
python_use_unqualified_type_names = True

html_theme = "furo"
html_title = f"premia {release}"
html_extra_path = ["index.html"]
html_show_copyright = False
html_copy_source = False
toc_object_entries_show_parents = "hide"
