"""The sums stage, which reads totals, roll-ups, sample paths and orders from one joint distribution."""
