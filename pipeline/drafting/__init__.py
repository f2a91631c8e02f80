"""Drafting a project file from the data itself, for `nightcast init`."""
