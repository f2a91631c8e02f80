"""The `nightcast` command: it parses, calls `api` and prints."""
