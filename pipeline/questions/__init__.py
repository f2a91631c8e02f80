"""Questions to a published forecast: why, and what if."""
