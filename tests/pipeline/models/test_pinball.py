import numpy as np
import polars as pl
import pytest
import torch

from nightcast.pipeline.core.pinball import pinball

ERRORS = [-2.0, 0.0, 4.0, np.nan]
LOSSES = [1.5, 0.0, 1.0, np.nan]


@pytest.mark.parametrize(("array", "dtype"), [(np.array, np.float32), (torch.tensor, torch.float32)])
def test_arrays_and_tensors_get_the_loss_in_their_own_dtype(array, dtype):
    loss = pinball(array(ERRORS, dtype=dtype), array([0.25], dtype=dtype))
    assert loss.dtype == dtype
    np.testing.assert_array_equal(loss, LOSSES)


def test_a_polars_expression_takes_a_float_level_and_keeps_nulls():
    losses = pl.DataFrame({"error": [*ERRORS, None]}).select(pinball(pl.col("error"), 0.25)).to_series()
    assert losses.equals(pl.Series([*LOSSES, None]))
