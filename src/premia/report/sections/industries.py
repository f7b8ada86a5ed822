"""Industry premiums."""

from premia.core.record import Record
from premia.evaluation import industries
from premia.report.figure import GREY, NAMES_MARGIN, Figure, Panels, height_of_rows, name_rows
from premia.report.page import Part, Section, gather

MOST_DRAWN = 50


def industry_section(record: Record) -> Section:
    """Industry premiums, and a strategy that trades them."""
    analyses = [lambda: _premiums(record)]
    if "industries" in record.diagnostics:
        analyses.append(lambda: [industries.strategy_table(record)])
    return gather("Industries", *analyses)


def _premiums(record: Record) -> list[Part]:
    table = industries.premium_table(record)
    frame = table.frame.nlargest(MOST_DRAWN, "Assets").sort_values("Forecast", ascending=False)

    def draw(panels: Panels) -> None:
        [panel], rows = panels, range(len(frame))
        name_rows(panel, frame["Industry"])
        panel.axvline(0, color=GREY, linewidth=0.7)
        se = 100 * frame["Standard error"] if "Standard error" in frame else None
        name = "Forecast" if se is None else "Forecast, give or take one standard error"
        panel.errorbar(100 * frame["Forecast"], rows, xerr=se, fmt="o", label=name)
        if "Realised" in frame:
            panel.plot(100 * frame["Realised"], rows, "x", label="Realised")
        panel.set_title("Mean premium, % a month")

    note = f"The {MOST_DRAWN} with the most assets." if len(table.frame) > MOST_DRAWN else ""
    height = height_of_rows(len(frame))
    return [
        Figure(table.name, "Industry premiums", draw, note, height=height, left=NAMES_MARGIN),
        table,
    ]
