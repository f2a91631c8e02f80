"""A prior-fitted network (PFN): a small transformer that was trained once, on generated series alone."""

PATCH = 16  # A token covers this many steps.
LONGEST_CONTEXT, LONGEST_HORIZON = 2048, 384
