"""Each series on its calendar grid, with its covariates, as one run may see it."""
