"""Users' text, made safe to print."""

import re

# XML has no spelling for these, or they overwrite or reverse a line. Colours in a diagnostic bring some,
# as does a name that is not UTF-8.
_UNWRITABLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]|\r(?!\n)"
)


def printable(text: str) -> str:
    """Return the text with escapes for what would steer a terminal, or cannot stand in XML."""
    return _UNWRITABLE.sub(lambda found: ascii(found[0])[1:-1], text)
