"""The translation of Amazon Forecast's data sets and predictors into a project file."""
