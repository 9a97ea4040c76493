"""What the notebooks share: where things are, and the look of a plot."""

from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "results"
STORE = RESULTS / "store"


def use_style() -> None:
    """Colour-blind-safe colours, and a layout that keeps labels and legends clear of the data."""
    plt.style.use("tableau-colorblind10")
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("legend", frameon=False)
    pl.Config.set_tbl_rows(40)
