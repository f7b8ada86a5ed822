"""Costs, capacity and decay; and where the portfolios' risk comes from."""

from premia.core.record import Record
from premia.evaluation import calibration, trading
from premia.evaluation.returns import WEIGHTINGS, Returns, label, main_portfolio, split_name
from premia.evaluation.table import Table
from premia.report.figure import (
    GREY,
    NAMES_MARGIN,
    Figure,
    Panels,
    line_style,
    name_rows,
    zero_line,
)
from premia.report.page import Part, Section, gather

_MOST_FACTORS = 12
_BIAS_TOLERANCE = 0.15


def trading_section(record: Record, returns: Returns) -> Section:
    """Costs by kind, the capacity curve, and decay with delay."""
    title, stored = "Costs and delay", record.diagnostics["portfolios"]
    if "spread_cost" not in stored:  # a folder of format 1, as the opening says
        return Section(title)
    return gather(
        title,
        lambda: trading.cost_table(record, returns),
        lambda: _capacity(trading.capacity_table(record)),
        lambda: trading.decay_table(record),
        lambda: trading.delayed_table(record),
    )


def risk_section(record: Record, returns: Returns) -> Section:
    """Whether predicted risk was right, tracking errors, and attribution to factors."""
    stored = record.diagnostics["portfolios"]
    analyses = [lambda: _bias(calibration.bias_table(record, returns))]
    if "benchmark_ret" in stored and stored["benchmark_ret"].notna().any():
        analyses.append(lambda: [trading.tracking_table(record, returns)])
    if "attribution" in record.diagnostics:
        analyses.append(lambda: _attribution(record, trading.attribution_table(record)))
    return gather("Risk", *analyses)


def _bias(table: Table) -> list[Part]:
    bias = table.frame.set_index("Portfolio")["Bias statistic"]
    findings = {"understated": bias > 1 + _BIAS_TOLERANCE, "overstated": bias < 1 - _BIAS_TOLERANCE}
    sentences = [
        f"Risk was {finding} for "
        + ", ".join(f"{label(str(name))} ({value:.2f})" for name, value in bias[which].items())
        + "."
        for finding, which in findings.items()
        if which.any()
    ]
    within = f"The bias statistic lies within {_BIAS_TOLERANCE} of 1 for "
    count = len(bias) - sum(which.sum() for which in findings.values())
    return [" ".join([f"{within}{count} of {len(bias)} portfolios.", *sentences]), table]


def _capacity(table: Table) -> list[Part]:
    by_weighting = table.frame.groupby(table.frame["Portfolio"].map(split_name).str[1], sort=False)

    def draw(panels: Panels) -> None:
        for panel, (weighting, rows) in zip(panels, by_weighting, strict=False):
            for name, own in rows.groupby("Portfolio", sort=False):
                style = {"label": label(split_name(str(name))[0]), **line_style(str(name))}
                panel.semilogx(own["Fund size"], own["Net Sharpe"], marker="o", **style)
            sizes = rows["Fund size"].unique()
            panel.set_xticks(sizes, map(trading.dollars, sizes))
            panel.minorticks_off()
            panel.set(title=f"{WEIGHTINGS[str(weighting)]}: net Sharpe ratio", xlabel="Fund size")
            zero_line(panel)
        for panel in panels[len(by_weighting) :]:
            panel.set_visible(False)

    columns, rows = min(2, len(by_weighting)), (len(by_weighting) + 1) // 2
    return [Figure(table.name, "The capacity curve", draw, columns=columns, rows=rows), table]


def _attribution(record: Record, table: Table) -> list[Part]:
    main = main_portfolio(record)
    own = table.frame[table.frame["Portfolio"] == main]
    top = own.loc[own["Predicted risk"].abs().nlargest(_MOST_FACTORS).index]
    if top.empty:
        return [table]

    def draw(panels: Panels) -> None:
        rows, colour = range(len(top)), line_style(main)["color"]
        panels[0].barh(rows, 100 * top["Return"], 0.7, color=colour)
        panels[1].barh(rows, 100 * top["Predicted risk"], 0.7, color=colour, label="Predicted")
        panels[1].plot(100 * top["Realised risk"], rows, "kx", label="Realised")
        titles = ("Return before costs, % a month", "Share of variance, %")
        for panel, title in zip(panels, titles, strict=True):
            name_rows(panel, top["Factor"])
            panel.axvline(0, color=GREY, linewidth=0.7)
            panel.set_title(title)

    note = f"The {_MOST_FACTORS} factors with most predicted risk. " * (len(own) > len(top))
    note += "The numbers cover every portfolio."
    title, height = f"What {label(main)} bets on", 0.2 + 0.17 * len(top)
    return [Figure(table.name, title, draw, note, 2, height=height, left=NAMES_MARGIN), table]
