"""The tests of `experiment=signal`."""

from premia.core.record import Record
from premia.evaluation.signal import SignalTest
from premia.report.page import Section, gather


def signal_section(record: Record) -> Section:
    """Empty unless the run tested a signal."""
    if (test := SignalTest.of(record)) is None:
        return Section("The signal")
    return gather("The signal", test.accuracy, test.slopes, test.gains, test.spanning, test.sorts)
