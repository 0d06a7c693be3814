"""One spelling for a feature's name. It imports nothing heavy, so the audit can use it."""

import re

_PREFIX = re.compile(r"^(?:.*[|;]\s*)?[kdpcofgst]__")


def plain_name(name: str) -> str:
    """A name without its rank prefix, and with spaces, underscores and case evened out."""
    return re.sub(r"[\s_]+", " ", _PREFIX.sub("", name)).strip().casefold()
