"""The candidate forecast, its checks, and its publication."""
