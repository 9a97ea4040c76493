"""A DataFrame as a trace. It is saved as CSV, so it is read, checked and hashed like any file."""

import hashlib
import os
import sys
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpusweep.errors import Error, InputError

if TYPE_CHECKING:
    import polars as pl


def is_frame(value: object) -> bool:
    # A library that has not been imported has made no frame.
    kinds = [("polars", "DataFrame"), ("polars", "LazyFrame"), ("pandas", "DataFrame")]
    return any(
        library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))
        for library, kind in kinds
    )


def save_trace(frame: Any, folder: Path) -> Path:  # noqa: ANN401
    """Names the file by its content."""
    import polars as pl

    try:
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            frame = from_pandas(frame)
        text = in_seconds(frame.lazy().collect()).write_csv().encode()
    except pl.exceptions.PolarsError as error:
        raise InputError(f"this DataFrame cannot be a trace: {error}") from None
    path = folder.absolute() / f"{hashlib.sha256(text).hexdigest()[:16]}.csv"
    try:
        if not path.exists() or path.read_bytes() != text:
            folder.mkdir(parents=True, exist_ok=True)
            # Another process may be reading the same trace.
            staged = path.with_name(f".{uuid.uuid4().hex}")
            staged.write_bytes(text)
            staged.replace(path)
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror}") from None
    return path


def from_pandas(frame: Any) -> "pl.DataFrame":  # noqa: ANN401
    """`polars.from_pandas` would need pyarrow for any column of text."""
    import polars as pl

    columns = frame.astype(object).where(frame.notna(), None).to_dict("list")
    return pl.DataFrame({str(name): cells for name, cells in columns.items()}, strict=False)


def in_seconds(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Durations become seconds, and so do dates in `submit_s`, from the first."""
    import polars as pl

    if frame.schema.get("submit_s") in (pl.Datetime, pl.Date):
        frame = frame.with_columns(pl.col("submit_s") - pl.col("submit_s").min())
    durations = [name for name, kind in frame.schema.items() if kind == pl.Duration]
    return frame.with_columns(pl.col(name).dt.total_microseconds() / 1e6 for name in durations)
