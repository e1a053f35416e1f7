"""Takes this process's secrets out of what a run keeps. The server masks what is written like a password."""

import os
import re

_SECRET_NAME = re.compile(
    r"password|passwd|passphrase|secret|token|credential|signature|(api|access|account|private)[_.-]?key", re.IGNORECASE
)
# A shorter value would match ordinary words.
_SHORTEST_SECRET = 8


def hide(text: str) -> str:
    """Masks the values of the environment variables whose names say that they are secret."""
    values = [value.strip("\"' \n") for name, value in os.environ.items() if _SECRET_NAME.search(name)]
    values += [value.partition(":")[2] for value in values]  # a credential is name:secret
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, "***")
    return text
