"""These words stand for 1 and 0 wherever a user's text is read."""

# These are numbers in any column.
TRUE_FALSE = {"true": 1, "false": 0}
# These are numbers only where no category can be meant, such as under `available`.
FLAG_WORDS = TRUE_FALSE | {"yes": 1, "no": 0, "on": 1, "off": 0}
