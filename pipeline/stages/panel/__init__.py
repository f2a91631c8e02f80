"""The panel stage, which lays each series on the calendar with its covariates, as one run may see them."""
