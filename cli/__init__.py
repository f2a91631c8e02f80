"""This package holds the `nightcast` command. Code belongs here only if it parses, calls `api` or prints."""
