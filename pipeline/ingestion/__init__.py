"""From the files of each source to a numbered snapshot of their rows."""
