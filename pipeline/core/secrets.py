"""Keep credentials out of the errors that other libraries raise."""

import os
import re

SECRET_NAME = re.compile("SECRET|PASSWORD|TOKEN|_KEY|CONNECTION_STRING")
SHORTEST_HIDDEN = 8  # A shorter value may well be an ordinary word of the message.


def without_secrets(error: BaseException) -> str:
    """Return an error as one line, with the values of the environment's secrets hidden."""
    text = str(error) or type(error).__name__
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value.strip()) >= SHORTEST_HIDDEN:
            text = text.replace(value.strip(), f"${name}")
    return " ".join(text.split())
