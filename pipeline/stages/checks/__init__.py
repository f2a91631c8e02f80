"""The checks stage, which decides whether a candidate may be published."""
