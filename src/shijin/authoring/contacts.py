"""Contact details that could be someone's real ones."""

import re

_PATTERNS = {
    "an identity card number": r"(?<!\d)[1-9]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dX](?!\d)",
    "a phone number": r"(?:(?<![\d.])|(?<=\+86))1[3-9]\d[- ]?\d{4}[- ]?\d{4}(?!\d)"
    r"|(?<![\d-])0\d{2,3}-\d{7,8}(?!\d)|(?<![\d-])\(?[2-9]\d\d(?:\) ?|-)[2-9]\d\d-\d{4}(?![\d-])",
    "an email address": r"(?<=\w)@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){0,4}\.[a-z]{2,24}\b",
    "an account name": r"(?:qq|微信|vx|wechat)(?:群?号码?| ?id)?[是为:： ]{0,3}"
    r"[a-z_-]{0,15}\d{5,12}(?![\d元块])",
    "a web address": r"(?:https?://|www\.)[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,5}",
}
_CONTACT = re.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()), re.I | re.ASCII)
_MAY_HOLD_ONE = re.compile(r"[0-9]{4}|@|://|[wW]\.")
# Names that are reserved for examples, and numbers that are plainly made up.
_STAND_IN = re.compile(r"\bexample\b|\.(?:test|invalid)$|123456|(\d)\1{5}|13800138000|55501\d\d$", re.I)


def contact_in(text: str) -> str | None:
    """What kind the first one is."""
    for match in _CONTACT.finditer(text) if _MAY_HOLD_ONE.search(text) else ():
        if not _STAND_IN.search(re.sub("[- ]", "", match[0])):
            return list(_PATTERNS)[(match.lastindex or 1) - 1]
    return None
