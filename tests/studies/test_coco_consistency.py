import numpy as np

from premia.core.services import no_progress
from premia.report.page import write_page
from premia.studies.coco_consistency import CocoConsistency


def test_the_error_follows_its_large_sample_value_and_stays_within_the_bounds(tmp_path):
    sections = CocoConsistency(months=(50, 800), replications=150).run(0, no_progress)
    frame = sections[0].tables[0].frame
    gaps = np.abs(frame["Mean squared error"] - frame["Large-sample value"])
    assert (gaps < 3.5 * frame["Monte Carlo error"]).all()
    assert (frame["Mean squared error"] < frame["Bound on the mean"]).all()
    assert (frame["95th percentile"] < frame["Bound on the percentile"]).all()
    assert "power" in write_page(tmp_path, "Consistency", sections, True).read_text()
