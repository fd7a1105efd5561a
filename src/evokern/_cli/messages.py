"""Plain lines on standard error, and making users' text safe for a terminal."""

import re
import sys

# Control codes, which a terminal obeys; marks that reorder a line; and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(value: object) -> str:
    r"""The text with every control code spelled out, as in \x1b."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def tell(message: str) -> None:
    """One line of progress, a warning or an error."""
    print(printable(re.sub(r"\s*\n\s*", " ", message.strip())), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
