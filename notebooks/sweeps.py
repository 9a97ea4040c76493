"""What the notebooks share: reading a sweep's output, and the look of a plot."""

from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl

ROOT = Path(__file__).resolve().parent.parent


def read(sweep: str, table: str, made_by: str) -> pl.DataFrame:
    """Reads `results/<sweep>/<table>.parquet`, which the command `made_by` writes."""
    path = ROOT / "results" / sweep / f"{table}.parquet"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run `{made_by}` first")
    return pl.read_parquet(path)


def use_style() -> None:
    """Colour-blind-safe colours, and a layout that keeps labels and legends clear of the data."""
    plt.style.use("tableau-colorblind10")
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("legend", frameon=False)
    pl.Config.set_tbl_rows(40)
