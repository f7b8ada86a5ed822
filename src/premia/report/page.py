"""One self-contained page, with its tables and figures as files beside it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from premia.core.errors import ConfigError
from premia.evaluation.table import Table, Unavailable
from premia.report import grid
from premia.report.canvas import Pieces, cut, save_figure
from premia.report.export import to_csv
from premia.report.figure import Figure
from premia.report.latex import to_latex
from premia.report.terms import terms_in

if TYPE_CHECKING:
    import jinja2

__all__ = ["Figure", "Section", "gather", "public", "render_page", "tidy", "write_page"]

Part = str | Table | Figure
"""What an analysis gives a section: a paragraph, a table or a figure."""

FIGURE_TYPES = ("svg", "pdf", "png")


@dataclass(frozen=True)
class Section:
    """Shown in this order: verdict, text, figures, tables, and a line for each analysis left out.

    A table that bears a figure's name is folded under that figure.
    """

    title: str
    text: str = ""
    """Plain; a blank line parts paragraphs."""
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    omitted: Sequence[str] = ()
    verdict: str = ""
    """A sentence or two, set large above the text."""
    notes: Sequence[str] = ()
    """Warnings, set apart under the text. They are private, as they may name single assets."""


def gather(title: str, *analyses: Callable[[], Part | Sequence[Part]]) -> Section:
    """A section of what the analyses return. One that is `Unavailable` leaves its reason."""
    parts: list[Part] = []
    omitted = []
    for analysis in analyses:
        try:
            result = analysis()
        except Unavailable as reason:
            omitted.append(str(reason))
        else:
            parts += [result] if isinstance(result, str | Table | Figure) else result
    return Section(
        title,
        "\n\n".join(part for part in parts if isinstance(part, str) and part),
        [part for part in parts if isinstance(part, Table)],
        [part for part in parts if isinstance(part, Figure)],
        omitted,
    )


def tidy(sections: Sequence[Section]) -> list[Section]:
    """Sections with nothing to show give their reasons in one last section."""
    full = [s for s in sections if s.verdict or s.text or s.tables or s.figures]
    reasons = [line for section in sections if section not in full for line in section.omitted]
    return [*full, Section("Left out", omitted=reasons)] if reasons else full


def public(sections: Sequence[Section]) -> list[Section]:
    """The sections without their notes and private tables: fit to leave the machine."""
    return [_public(section) for section in sections]


def _public(section: Section) -> Section:
    withheld = [table.title for table in section.tables if table.private]
    if section.notes:
        withheld.append(f"Notes on the run ({len(section.notes)})")
    reason = "what may name single assets or files stays in the run folder"
    return replace(
        section,
        notes=(),
        tables=[table for table in section.tables if not table.private],
        omitted=[*section.omitted, *(str(Unavailable(title, reason)) for title in withheld)],
    )


def write_page(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    simulated: bool,
    figure_types: Sequence[str] = ("svg",),
    beside: Sequence[str] = (),
) -> Path:
    """Write report.html, tables/*.csv, tables/*.tex and figures/; return the page's path.

    Figures are written as SVG, which the page holds, and as any other of `figure_types`.
    `beside` names the folder's other files, for the page to link to.
    """
    if unknown := [kind for kind in figure_types if kind not in FIGURE_TYPES]:
        raise ConfigError(f"Figures can be {', '.join(FIGURE_TYPES)}, but not {unknown[0]!r}.")
    figure_types = list(dict.fromkeys(["svg", *figure_types]))
    tables, figures = folder / "tables", folder / "figures"
    tables.mkdir(parents=True, exist_ok=True)
    figures.mkdir(exist_ok=True)
    for section in sections:
        for table in section.tables:
            (tables / f"{table.name}.csv").write_bytes(to_csv(table, simulated).encode())
            (tables / f"{table.name}.tex").write_bytes(to_latex(table, simulated).encode())
        for figure in section.figures:
            paths = [figures / f"{figure.name}.{kind}" for kind in figure_types]
            save_figure(figure, paths, simulated)
    page = folder / "report.html"
    links = {"linked": True, "figure_types": figure_types, "beside": beside}
    page.write_bytes(_render(folder, title, sections, simulated, **links).encode())
    return page


def render_page(folder: Path, title: str, sections: Sequence[Section], simulated: bool) -> str:
    """A page to be read away from `folder`: it holds the figures there, and links to no file."""
    return _render(folder, title, sections, simulated, linked=False)


def _render(
    folder: Path, title: str, sections: Sequence[Section], simulated: bool, **links: object
) -> str:
    return _template().render(
        title=title,
        sections=sections,
        simulated=simulated,
        terms=terms_in("\n".join([title, *map(_words, sections)])),
        pieces=partial(_pieces, folder),
        **links,
    )


def _pieces(folder: Path, figure: Figure) -> Pieces:
    return cut(figure, (folder / "figures" / f"{figure.name}.svg").read_text("utf-8"))


def _words(section: Section) -> str:
    """A section's prose, and its tables' headers and first columns."""
    words = [section.verdict, section.text]
    words += [f"{figure.title} {figure.note}" for figure in section.figures]
    for table in section.tables:
        words += [table.title, table.note, *table.header]
        words += [row[0] for row in table.rows() if not table.private]
    return "\n".join(words)


@cache
def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template, style, script = (
        (files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    return environment.from_string(template, {"style": style, "script": script, "grid": grid})
