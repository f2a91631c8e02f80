"""Where outputs are kept, and how each becomes visible in one atomic step."""
