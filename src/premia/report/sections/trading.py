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
    height_of_rows,
    line_style,
    name_rows,
    zero_line,
)
from premia.report.page import Part, Section, gather

_MOST_FACTORS = 12
_LOWEST_DRAWN = -1.0  # a ruinous portfolio's Sharpe ratio would flatten the others' curves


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
    frame = table.frame.set_index("Portfolio")
    bias = frame["Bias statistic"]
    errors_from_one = (bias - 1) / frame["Standard error"]
    findings = {"understated": bias[errors_from_one > 2], "overstated": bias[errors_from_one < -2]}
    sentences = [
        f"Risk was {finding}, by more than two standard errors, for "
        + ", ".join(f"{label(str(name))} ({value:.2f})" for name, value in found.items())
        + "."
        for finding, found in findings.items()
        if len(found)
    ]
    agreed = "No portfolio's bias statistic is more than two standard errors from 1."
    return [" ".join(sentences) or agreed, table]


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
            best = rows.groupby("Fund size")["Net Sharpe"].max()
            lowest, highest = panel.get_ylim()
            floor = min(_LOWEST_DRAWN, 1.1 * best.min())
            if lowest < floor:
                panel.set_ylim(floor, min(highest, max(best.max(), 0) - floor / 10))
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
        panels[0].barh(rows, 100 * top["Return"], 0.7, color=GREY)
        panels[1].barh(rows, 100 * top["Predicted risk"], 0.7, color=colour, label="Predicted")
        panels[1].plot(
            100 * top["Realised risk"], rows, "ko", markerfacecolor="white", label="Realised"
        )
        titles = ("Return before costs, % a month", "Share of variance, %")
        for panel, title in zip(panels, titles, strict=True):
            name_rows(panel, top["Factor"])
            panel.axvline(0, color=GREY, linewidth=0.7)
            panel.set_title(title)

    note = f"The {_MOST_FACTORS} factors with most predicted risk. " if len(own) > len(top) else ""
    note += "The numbers cover every portfolio."
    title, height = f"What {label(main)} bets on", height_of_rows(len(top))
    return [Figure(table.name, title, draw, note, 2, height=height, left=NAMES_MARGIN), table]
