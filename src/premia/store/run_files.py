"""The format of a run folder's files.

A folder stored by a release opens whole in every later one: a new field needs a default here,
and any other change needs a new `FORMAT` with a reader for the old.
"""

import json
import math
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel

from premia.core.errors import DataError
from premia.core.panel import DataSummary
from premia.core.record import Record
from premia.evaluation.table import Table
from premia.report.export import to_csv
from premia.store.covariances import StoredCovariances, write_covariances

FORMAT = 1
INFO = "run.json"
ATTEMPT = ".premia-attempt.json"  # the run.json of a rerun, until it replaces a finished run
TRACKER = "tracker"  # a folder that the tracker fills and replaces itself
RESULTS = ("forecasts.parquet", "weights.parquet", "returns.csv", "metrics.json")
TRADES = "trades.csv"
FACTORS = "data_factors"  # stored among the diagnostics


class RunInfo(BaseModel):
    """The content of run.json."""

    format: int = FORMAT
    status: Literal["running", "finished", "failed"] = "running"
    error: str | None = None
    started: datetime | None = None
    name: str | None = None
    overrides: list[str] = []
    sweep: str | None = None  # shared by the jobs of one launch
    seed: int | None = None  # None if the config was refused
    fingerprint: str | None = None  # of the data
    simulated: bool = False
    validation_loss: float | None = None
    cost: float = 0.0
    choices: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    predictors: tuple[str, ...] = ()
    data: DataSummary = DataSummary()
    timings: dict[str, float] = {}  # seconds, by stage
    cache: dict[str, int] = {}  # hits and misses
    versions: dict[str, str] = {}
    config: dict[str, Any] = {}
    inputs: dict[str, str] = {}  # the checksum of each file read, by its path
    plugins: dict[str, str] = {}  # the checksum of each plugin's code, by its module
    files: list[str] = []
    checksums: dict[str, str] = {}  # of the files, as they were written

    def owned(self) -> dict[str, str | None]:
        """The files that a later run in the folder replaces, with their checksums."""
        return {name: self.checksums.get(name) for name in self.files if name != TRACKER}


def read_info(path: Path) -> RunInfo:
    """The content of a run.json of any format."""
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise DataError(f"{path} was written by a newer premia. Upgrade to open it.")
        return RunInfo.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"{path} is missing, damaged or not premia's.") from error


def described(record: Record) -> dict[str, Any]:
    """The fields of `RunInfo` that hold what a record's frames do not."""
    names = ("data", "choices", "simulated", "seed", "cost", "validation_loss", "notes")
    return {name: getattr(record, name) for name in (*names, "name", "predictors")}


def write_record(folder: Path, record: Record, metrics: Mapping[str, float]) -> None:
    """Every file but the report and run.json."""
    record.forecasts.to_parquet(folder / "forecasts.parquet", index=False)
    record.weights.to_parquet(folder / "weights.parquet", index=False)
    _write_csv(folder / "returns.csv", record.returns)
    numbers = {key: value if math.isfinite(value) else None for key, value in metrics.items()}
    (folder / "metrics.json").write_text(json.dumps(numbers, indent=2) + "\n")
    if "trades" in record.diagnostics:
        _write_csv(folder / TRADES, record.diagnostics["trades"])
    write_covariances(folder, record.covariances)
    diagnostics = folder / "diagnostics"
    diagnostics.mkdir()
    for name, frame in {**record.diagnostics, FACTORS: record.factors}.items():
        _uniform(frame).to_parquet(diagnostics / f"{name}.parquet", index=False)
    _write_csv(diagnostics / "refits.csv", record.diagnostics["refits"])  # for reading by eye


def read_record(folder: Path, info: RunInfo, only: Collection[str] | None = None) -> Record:
    """What `write_record` wrote. What an earlier release did not store is empty."""
    diagnostics = {
        Path(name).stem: pd.read_parquet(folder / name)
        for name in info.files
        if Path(name).match("diagnostics/*.parquet")
        and (only is None or Path(name).stem in (*only, FACTORS))
    }
    return Record(
        forecasts=pd.read_parquet(folder / "forecasts.parquet"),
        weights=pd.read_parquet(folder / "weights.parquet") if only is None else pd.DataFrame(),
        returns=_read_returns(folder / "returns.csv"),
        factors=diagnostics.pop(FACTORS),
        diagnostics=diagnostics,
        data=info.data,
        choices=info.choices,
        simulated=info.simulated,
        seed=info.seed or 0,
        cost=info.cost,
        validation_loss=math.nan if info.validation_loss is None else info.validation_loss,
        notes=info.notes,
        name=info.name,
        predictors=info.predictors,
        config=info.config,
        overrides=tuple(info.overrides),
        covariances=StoredCovariances(folder.resolve(), info.checksums),
    )


def _write_csv(path: Path, frame: pd.DataFrame) -> None:
    path.write_bytes(to_csv(Table(path.stem, "", frame), simulated=False).encode())


def _read_returns(path: Path) -> pd.DataFrame:
    text = pd.read_csv(path, dtype=str, keep_default_na=False)
    cells = {name: text[name].tolist() for name in ("ret", "turnover", "net")}
    numbers = {name: [float(cell or "nan") for cell in own] for name, own in cells.items()}
    return text.assign(
        date=text["date"].astype("datetime64[ns]"),
        # Without the apostrophe that keeps a spreadsheet from running a name as a formula.
        portfolio=text["portfolio"].str.replace(r"^'(\s*[=+@-])", r"\1", regex=True),
        **numbers,
    )


def _uniform(frame: pd.DataFrame) -> pd.DataFrame:
    """Parquet has one type a column, but a fit's summary may give numbers and text by turns."""
    mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]).startswith("mixed")]
    return frame.astype(dict.fromkeys(mixed, "string"))
