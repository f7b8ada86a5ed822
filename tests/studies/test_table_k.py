from premia.core.services import no_progress
from premia.studies.table_k import TableK


def test_table_k_agrees_with_the_paper_up_to_the_error_of_few_draws():
    cells = TableK(draws=300).run(0, no_progress)[0].tables[0].frame
    assert len(cells) == 72
    assert (cells["Gap"].abs() < 0.0008 + 3 * cells["Monte Carlo error"]).all()
