import csv
import io
import string

import numpy as np
import pandas as pd

from premia.evaluation.table import MOST_ROWS, Table
from premia.report.export import to_csv
from premia.report.latex import escape, to_latex
from premia.report.widths import column_groups
from tests.report.tools import compile_latex


def test_csv_keeps_numbers_exact_and_text_inert():
    names = ["=1+1", "-x", "@a", "+b", "\t=c", 'a,"b"\rc', "007"]
    frame = pd.DataFrame({"=name": names, "kind": pd.Categorical(names), "value": -1 / 3})
    header, *rows = csv.reader(io.StringIO(to_csv(Table("t", "", frame), True), newline=""))
    assert header == ["'=name", "kind", "value", "simulated"]
    expected = ["'=1+1", "'-x", "'@a", "'+b", "'\t=c", 'a,"b"\rc', "007"]
    assert rows == [[name, name, repr(-1 / 3), "True"] for name in expected]
    assert list(frame["=name"]) == names


def test_cells_are_formatted_for_reading():
    frame = pd.DataFrame({"a": [-1e-9, np.nan], "b": [1234, 5], "c": pd.Timestamp("2001-02-28")})
    rows = Table("t", "", frame, formats={"a": ".2%", "b": ","}).rows()
    assert rows == [["0.00%", "1,234", "2001-02"], ["\N{EN DASH}", "5", "2001-02"]]


def test_a_long_table_shows_its_ends_and_says_so():
    table = Table("t", "", pd.DataFrame({"n": range(MOST_ROWS + 1)}))
    assert (table.rows()[0], table.rows()[-1]) == (["0"], [str(MOST_ROWS)])
    assert str(MOST_ROWS + 1) in table.caption
    assert len(to_csv(table, False).splitlines()) == MOST_ROWS + 2


def test_latex_escapes():
    assert escape(r"R&D_% \input{x}") == r"R\&D\_\% \textbackslash{}input\{x\}"
    assert escape("--a-b") == "-{}-a-b"
    assert escape("Nestle\u0301 \u4e2d") == "Nestlé {[}U+4E2D{]}"


def test_any_text_compiles(tmp_path):
    awkward = [*string.punctuation, "[1]", "a\n\nb", "^^5c", "\x00", "😀", "word " * 40]
    european = "".join(map(chr, range(0xA0, 0x250)))
    cells = awkward + [european[start : start + 4] for start in range(0, len(european), 4)]
    text = " ".join(awkward)
    tables = [
        Table("text", text, pd.DataFrame({"[x] & y": cells, "[a] long %name": -1.0}), text),
        Table("wide", "Wide", pd.DataFrame(1.0, ["a"], range(60)).reset_index()),
        Table("empty", "Empty", pd.DataFrame(columns=["a"])),
    ]
    for table in tables:
        (tmp_path / f"{table.name}.tex").write_text(to_latex(table, True), "utf-8")
    log = compile_latex([tmp_path / f"{table.name}.tex" for table in tables], tmp_path)
    assert "Missing character" not in log
    assert "Overfull" not in log
    assert "Float too large" not in log


def test_a_table_over_many_floats_has_one_number(tmp_path):
    frame = pd.DataFrame(
        1000.0, pd.Index(range(120), name="n").astype(str), range(30)
    ).reset_index()
    for name in ("first", "second"):
        (tmp_path / f"{name}.tex").write_text(to_latex(Table(name, name, frame), False))
    assert (tmp_path / "first.tex").read_text().count(r"\begin{table}") > 3
    compile_latex([tmp_path / "first.tex", tmp_path / "second.tex"], tmp_path)
    assert r"\newlabel{tab:second}{{2}" in (tmp_path / "paper.aux").read_text()


def test_a_wide_table_is_cut_between_columns_that_do_not_read_together():
    columns = [f"Set{n} {measure}" for n in range(5) for measure in ("alpha", "beta", "t")]
    table = Table("t", "", pd.DataFrame(1.0, ["a"], columns).reset_index())
    assert column_groups(table, 43) == [[0, *range(1, 10)], [0, *range(10, 16)]]
