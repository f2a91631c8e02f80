"""This package translates Amazon Forecast's data sets and predictors into a project file."""
