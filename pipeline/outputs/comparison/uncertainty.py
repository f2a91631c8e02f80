"""How far the ratio of two losses could be from what other dates would have shown.

Series share their shocks, and so do forecasts whose horizons overlap. So the unit that is resampled is a block of
whole cutoffs, and never a row. The jackknife with Student's t stays honest with a handful of blocks, where a
bootstrap's interval is far too narrow.
"""

import numpy as np
import polars as pl
from scipy.special import stdtrit

from ...core.history import Floats

CONFIDENCE = 0.95
FEWEST_BLOCKS = 4


def with_blocks(rows: pl.DataFrame) -> pl.DataFrame:
    """Add a `block` of consecutive cutoffs, so long that most of its periods are forecast in no other."""
    overlap = rows.group_by("period").agg(pl.col("cutoff").n_unique()).select(pl.max("cutoff")).item()
    cutoffs = rows["cutoff"].n_unique()
    blocks = max(cutoffs // (2 * overlap - 1), 1)
    return rows.with_columns(block=(pl.col("cutoff").rank("dense").cast(pl.Int64) - 1) * blocks // cutoffs)


def ratio_interval(above: Floats, below: Floats) -> tuple[float, float] | tuple[None, None]:
    """Return a confidence interval for the ratio of two totals, from their parts in each block, if these can tell."""
    blocks = len(above)
    rest_above, rest_below = above.sum() - above, below.sum() - below
    if blocks < FEWEST_BLOCKS or min(rest_above.min(), rest_below.min()) <= 0:
        return None, None
    standard_error = np.sqrt((blocks - 1) * np.log(rest_above / rest_below).var())
    factor = np.exp(stdtrit(blocks - 1, (1 + CONFIDENCE) / 2) * standard_error)
    ratio = above.sum() / below.sum()
    return float(ratio / factor), float(ratio * factor)
