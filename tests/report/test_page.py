"""The page as its readers meet it: in Chromium, at several widths, and on paper."""

import re
import subprocess
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from premia.evaluation.returns import PRINTED
from premia.evaluation.table import MOST_ROWS, Table
from premia.report.figure import Figure, line_style
from premia.report.page import Section, write_page
from tests.evaluation.runs import AWKWARD, awkward_report
from tests.report.tools import chromium, opened, program

LAPTOP, HALF, PHONE = 1280, 640, 360
SMALLEST_TEXT = """() => Math.min(...[...document.querySelectorAll(".panel, .legend svg")].map(
    (piece) => piece.clientWidth / piece.viewBox.baseVal.width * Math.min(
        ...[...piece.closest("figure").querySelectorAll("text")].map(
            (text) => parseFloat(getComputedStyle(text).fontSize)))))"""
WIDEST_TABLE = """() => Math.max(...[...document.querySelectorAll("table")].map(
    (table) => table.getBoundingClientRect().right))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return awkward_report(tmp_path_factory.getbasetemp())[1] / "report.html"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A page with a short table, a long one and a wide one."""
    values = [0.0101, -0.2, np.nan, 1500.0, 0.0104, 9.0, np.inf]
    short = pd.DataFrame({"Run": ["a b#c", *AWKWARD, "x", "y"], "Value": values})
    names = [*(f"stock{n}" for n in range(2 * MOST_ROWS)), "</script><img src=x onerror=alert()>"]
    wide = pd.DataFrame([np.arange(1000, 1060) + 0.5], columns=[f"c{n}" for n in range(60)])
    tables = [
        Table(
            "short", "Short", short, formats={"Value": ",.2f"}, links={"Run": {"x": "a b/r.html"}}
        ),
        Table("long", "Long", pd.DataFrame({"Asset": names, "N": range(len(names))})),
        Table("wide", "Wide", wide),
    ]
    figure = Figure("wide", "Drawn", lambda panels: panels[0].plot([0, 1], label=AWKWARD[0]))
    return write_page(
        tmp_path_factory.mktemp("page"), "T", [Section("S", "", tables, [figure])], False
    )


def column(page, table, number):
    return page.locator(f"#table-{table} .grid td:nth-child({number})").all_text_contents()


def sort(page, header):
    page.click(header)
    page.evaluate("new Promise(done => setTimeout(done, 20))")  # the sort is on an earlier timer


@pytest.mark.parametrize("width", [LAPTOP, PHONE])
def test_tables_sort_filter_and_page(browser, made, width):
    with opened(browser, made, width) as page:
        sort(page, "#table-short th >> text=Value")
        # By value: not by text, and not as rounded.
        assert column(page, "short", 1) == ["y", AWKWARD[2], "x", AWKWARD[3], "a b#c", *AWKWARD[:2]]
        sort(page, "#table-short th >> text=Value")
        assert column(page, "short", 2)[1:3] == ["-0.20", "0.01"]
        page.fill("#table-short input", "R&D")
        assert column(page, "short", 1) == [AWKWARD[1]]

        page.click("#table-long button.next")
        assert column(page, "long", 1)[0] == "stock15"
        page.fill("#table-long input", "stock333")
        assert column(page, "long", 2) == ["333"]
        page.fill("#table-long input", "")
        sort(page, "#table-long .grid th:nth-child(2)")
        assert column(page, "long", 1)[0].startswith("</script><img")

        assert not page.is_visible("#table-wide .grid")
        page.click("#table-wide summary", position={"x": 20, "y": 8})
        assert page.is_visible("#table-wide .grid")


def test_without_scripts_the_tables_and_their_links_stand(browser, made):
    with opened(browser, made, java_script_enabled=False) as page:
        assert column(page, "short", 1)[1:5] == list(AWKWARD)
        assert page.get_attribute("#table-short td a", "href") == "a%20b/r.html"


def test_print_loses_no_column(browser, made, tmp_path):
    with opened(browser, made) as page:
        page.pdf(path=tmp_path / "page.pdf", format="A4")
    text = subprocess.check_output([program("pdftotext"), tmp_path / "page.pdf", "-"], text=True)
    assert {f"{n}.50" for n in range(1000, 1060)} <= set(text.split())
    assert "stock0" in text
    assert "The ends of 601 rows" in text


def test_a_runs_page_is_legible_at_every_width_and_fits_paper(browser, report):
    with opened(browser, report) as page:
        for width in (LAPTOP, HALF, PHONE):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.evaluate(SMALLEST_TEXT) >= 10
            for title in ("The latest month", "Data"):
                page.click(f"body > nav >> text={title}")
                assert -1 < page.locator(f"h2:text-is('{title}')").bounding_box()["y"] < 150
                assert page.locator("body > nav").bounding_box()["y"] == 0

        assert set(AWKWARD) <= set(page.locator("td").all_text_contents())
        assert set(AWKWARD) <= set(page.locator("text").all_text_contents())

        a4_less_margins = 703
        page.set_viewport_size({"width": a4_less_margins, "height": 800})
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(WIDEST_TABLE) <= a4_less_margins


def test_every_link_leads_somewhere_and_every_file_is_linked(report):
    html = report.read_text("utf-8")
    ids = re.findall(r' id="([^"]*)"', html)
    links = set(re.findall(r'<(?:a|use) [^>]*?href="([^"]*)"', html))
    anchors = {link for link in links if link.startswith("#")}
    assert len(ids) == len(set(ids))
    assert {anchor[1:] for anchor in anchors} <= set(ids)
    files = {report.parent / unquote(link) for link in links - anchors}
    assert files == set(report.parent.glob("*/*.*"))


def test_a_portfolio_keeps_its_line_whatever_else_was_run():
    assert line_style("hl_ew") == line_style("hl_vw")
    names = [*PRINTED, "a_plugin"]
    assert len({str(line_style(name)) for name in names}) == len(names)
