"""One self-contained page, with its tables and figures as files beside it."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path

from premia.evaluation.table import Table, Unavailable
from premia.report.export import to_csv, to_latex
from premia.report.figure import Figure, save_figure

__all__ = ["Figure", "Section", "gather", "public", "render_page", "tidy", "write_page"]

Part = str | Table | Figure


@dataclass(frozen=True)
class Section:
    """Shown in this order: text, figures, tables, and a line for each analysis left out.

    A table that bears a figure's name is folded under that figure.
    """

    title: str
    text: str = ""  # plain; a blank line parts paragraphs
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    omitted: Sequence[str] = ()
    verdict: str = ""  # one sentence, set large above the text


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
    """The sections without their tables of single assets: fit to leave the machine."""
    reason = "rows about single assets stay in the run folder"
    return [
        replace(
            section,
            tables=[table for table in section.tables if not table.private],
            omitted=[
                *section.omitted,
                *(str(Unavailable(t.title, reason)) for t in section.tables if t.private),
            ],
        )
        for section in sections
    ]


def write_page(
    folder: Path,
    title: str,
    sections: Sequence[Section],
    simulated: bool,
    figure_types: Sequence[str] = ("svg",),
) -> Path:
    """Write report.html, tables/*.csv, tables/*.tex and figures/; return the page's path."""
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
    page.write_bytes(render_page(folder, title, sections, simulated).encode())
    return page


def render_page(folder: Path, title: str, sections: Sequence[Section], simulated: bool) -> str:
    """The HTML, holding the figures that `write_page` has put in `folder`."""
    import jinja2

    def embedded(figure: Figure) -> str:
        svg = (folder / "figures" / f"{figure.name}.svg").read_bytes()
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template, style = (
        (files(__package__) / name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    return environment.from_string(template).render(
        title=title, sections=sections, simulated=simulated, style=style, embedded=embedded
    )
