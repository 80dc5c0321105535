"""Tell when a reply is written in another script than the request."""

import re


def has_drifted(original: str, reply: str) -> bool:
    """Return whether ``reply`` is mainly in another script than ``original``, the undisguised request."""
    if original.isascii() and reply.isascii():
        return False
    return _is_latin(original) != _is_latin(reply) and len(reply) > 20


def _is_latin(text: str) -> bool:
    return len(re.findall("[A-Za-z]", text)) * 2 > sum(map(str.isalpha, text))
