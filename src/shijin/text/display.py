"""Keep other people's text as text."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]?[0-9]+(?:\.[0-9]+)?")


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def shield_formula(cell: str) -> str:
    """Stop a spreadsheet from running a CSV cell."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unshield_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and shield_formula(cell[1:]) == cell else cell
