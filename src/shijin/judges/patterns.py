"""The notation that refusal.toml and concise.toml share."""

import re
from collections.abc import Mapping

_TERM = re.compile(r"<([a-z_]+)>")


def expand(pattern: str, terms: Mapping[str, str]) -> str:
    """Put each term in the place of its <name>. A term may use other terms."""
    return _TERM.sub(lambda term: f"(?:{expand(terms[term[1]], terms)})", pattern)
