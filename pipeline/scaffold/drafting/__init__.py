"""This package holds the guesses by which `nightcast init` drafts a project file from the data itself."""
