"""Simulated input files of a given size, written once."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.harness import SCRATCH, process_cost


@dataclass(frozen=True)
class Size:
    """With 74 industries and 8 macro series."""

    assets: int
    months: int
    characteristics: int
    train: int = 84
    validation: int = 36

    def __str__(self) -> str:
        return f"{self.assets:,} x {self.months} x {self.characteristics}"

    def files(self) -> tuple[Path, Path]:
        """The panel and the macro series."""
        shape = (self.assets, self.months, self.characteristics)
        panel = SCRATCH / "panel_{}x{}x{}.parquet".format(*shape)
        if not panel.exists():  # in a process of its own, which takes its memory with it
            process_cost(sys.executable, "-m", "benchmarks.inputs", panel, *map(str, shape))
        return panel, panel.with_suffix(".csv")

    def overrides(self) -> list[str]:
        panel, macro = self.files()
        data = ["data=file", f"data.path={panel}", f"data.macro={macro}", "data.returns=excess"]
        return [*data, f"split.train={self.train}", f"split.validation={self.validation}"]


SIZES = {
    "small": Size(300, 200, 20),
    "medium": Size(2000, 360, 100),
    "paper": Size(6000, 766, 94, train=216, validation=144),  # 34 yearly refits
}


def write(path: Path, assets: int, months: int, characteristics: int) -> None:
    """A tenth of the values are missing; they are float32, in yearly row groups."""
    import pandas as pd
    import pyarrow as pa
    from pyarrow import parquet

    from premia.core.arrays import month_end
    from premia.data.market import Market

    shape = {"assets": assets, "months": months, "characteristics": characteristics}
    raw = Market(**shape, industries=74, macro=8).load(seed=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    macro = pd.DataFrame(raw.macro, pd.Index(month_end(raw.months), name="date"), raw.macro_names)
    macro.to_csv(path.with_suffix(".csv"))
    writer = None
    for start in np.arange(0, months, 12):
        year = raw.window(start, min(start + 12, months))
        columns = {"date": month_end(year.months)[year.month_of_row], "ret": year.ret}
        columns |= {"asset": year.asset_names[year.asset], "industry": year.industry}
        columns |= dict(zip(year.names, year.x.T, strict=True))
        table = pa.table({name: pa.array(v, from_pandas=True) for name, v in columns.items()})
        part = path.with_suffix(".part")
        writer = writer or parquet.ParquetWriter(part, table.schema, use_dictionary=False)
        writer.write_table(table.sort_by([("date", "ascending"), ("asset", "ascending")]))
    writer.close()
    part.replace(path)


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
