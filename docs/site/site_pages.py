"""A Sphinx extension that adds the navigation and the two references to the Markdown pages."""

import inspect
import re
import textwrap
from pathlib import Path

from settings_reference import settings_reference
from sphinx.pycode import ModuleAnalyzer

from premia import api
from premia.core.component import Settings

# A type alias has no `__doc__`: its docstring is found only in the module that defines it.
MODULES_WITH_ALIASES = ("premia.core.arrays", "premia.core.component")


def setup(app):
    """Sphinx calls this once."""
    app.connect("source-read", _complete)
    app.connect("autodoc-process-docstring", _without_settings, priority=0)  # before napoleon
    app.connect("autodoc-process-docstring", _with_plain_bars)


def _complete(app, page, source):
    completions = {
        "docs/index": lambda text: text + _navigation(text),
        "docs/reference/api": lambda text: _with_links(text) + _api_reference(),
        "docs/reference/settings": lambda text: text + settings_reference(),
    }
    if page in completions:
        source[0] = completions[page](source[0])
    source[0] = _without_folder_links(source[0], Path(app.srcdir, page).parent)


def _without_folder_links(text, here):
    """GitHub can show a folder, and the site cannot."""
    pattern = r"\[([^]]+)\]\((\.\./[\w/.]+)\)"
    return re.sub(pattern, lambda link: link[1] if (here / link[2]).is_dir() else link[0], text)


def _navigation(index):
    """The sidebar: each section of the index, with the pages that its table links to."""
    trees = []
    for section in index.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        links = re.findall(r"^\| \[(.+?)\]\((.+?)\.md\)", section, re.M)
        entries = "".join(f"{title} <{page}>\n" for title, page in links)
        trees.append(f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n")
    return "".join(trees)


def _with_links(text):
    return re.sub(rf"`({'|'.join(api.__all__)})`", r"{py:obj}`~premia.api.\1`", text)


def _api_reference():
    aliases = {
        name: "\n".join(lines)
        for module in MODULES_WITH_ALIASES
        for (owner, name), lines in ModuleAnalyzer.for_module(module).find_attr_docs().items()
        if not owner
    }
    entries = [".. py:currentmodule:: premia.api"]
    for name in sorted(api.__all__, key=str.lower):
        if inspect.isfunction(getattr(api, name)):
            entries.append(f".. autofunction:: {name}")
        elif inspect.isclass(getattr(api, name)):
            entries.append(_class_entry(name, getattr(api, name)))
        else:
            entries.append(
                f".. py:data:: {name}\n\n{textwrap.indent(aliases.get(name, ''), '   ')}"
            )
    return "\n## Every name\n\n````{eval-rst}\n" + "\n\n".join(entries) + "\n````\n"


def _class_entry(name, documented):
    skipped = "__init__, __new__, model_config, model_post_init"
    if api.Component in documented.__mro__[1:]:
        skipped += ", code, name"  # set on every subclass, and described under Component
    options = ["show-inheritance:", "members:", "undoc-members:", f"exclude-members: {skipped}"]
    return "\n   :".join([f".. autoclass:: {name}", *options])


def _without_settings(app, kind, name, documented, options, lines):
    """A class of settings lists them in its `__doc__`, and autodoc would list them again."""
    if kind == "class" and issubclass(documented, Settings) and "Attributes" in lines:
        del lines[lines.index("Attributes") :]


def _with_plain_bars(app, kind, name, documented, options, lines):
    """In a docstring |x| is an absolute value, which Sphinx would take for a substitution."""
    for number, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[number] = re.sub(r"(`[^`]*`)|\|", lambda found: found[1] or r"\|", line)
