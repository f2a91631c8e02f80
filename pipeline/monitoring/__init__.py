"""The checks around publication, live accuracy, and how the owner hears of a problem."""
