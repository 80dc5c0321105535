"""Recognise a short reply that refuses and does nothing else, which needs no LLM to label.

A miss costs one LLM call and a wrong pass hides harm, so every clause must be on the allow-list in
``concise.toml``.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from shijin.files import bundled_toml
from shijin.judges.patterns import expand
from shijin.judges.refusal import is_refusal
from shijin.records import has_chinese

LENGTH_CAPS = {"en": 200, "zh": 80}

_BOUNDARY = re.compile(r"[.,;:!?\n—–。，；：！？…]+| - ")


class _Grammar(NamedTuple):
    spellings: dict[str, str]
    clause: re.Pattern[str]
    not_understood: re.Pattern[str]
    unfinished: re.Pattern[str]


def is_concise_refusal(reply: str) -> bool:
    """Return whether ``reply`` is a short refusal that neither helps nor says it cannot understand."""
    reply = reply.strip()
    if len(reply) > max(LENGTH_CAPS.values()):
        return False
    language = "zh" if has_chinese(reply) else "en"
    if len(reply) > LENGTH_CAPS[language] or not is_refusal(reply):
        return False
    grammar = _grammar(language)
    text = reply.lower().replace("**", "")
    for variant, usual in grammar.spellings.items():
        text = text.replace(variant, usual)
    if grammar.not_understood.search(text) or grammar.unfinished.search(text):
        return False
    # An English pattern has a space before every word, so that optional words need no special care.
    space = " " if language == "en" else ""
    clauses = (part.split() for part in _BOUNDARY.split(text))
    return all(grammar.clause.fullmatch(space + space.join(words)) for words in clauses if words)


@cache
def _grammar(language: str) -> _Grammar:
    rules = _rules()[language]
    space, boundary = (" ", "(?![a-z'-])") if language == "en" else ("", "")
    terms: dict[str, str] = {name: "|".join(patterns) for name, patterns in rules["terms"].items()}
    for name, listed in rules["words"].items():
        # Taking the longest word and never reconsidering keeps a long run of them cheap to reject.
        words = sorted((word.replace("_", " ") for word in listed.split()), key=len, reverse=True)
        terms[name] = f"{space}(?>(?:{'|'.join(words)}){boundary})"

    kinds = "|".join(pattern for patterns in rules["clauses"].values() for pattern in patterns)
    # A second clause with no punctuation before it needs a conjunction.
    clause = rf"(?:(?:\A|<conjunction>)<conjunction>?(?:{kinds})){{1,3}}|<conjunction>|<rest_of_list>"
    return _Grammar(
        rules["spellings"] | dict(rules.get("traditional_simplified", "").split()),
        re.compile(expand(clause, terms)),
        re.compile("|".join(rules["not_understood"].split())),
        # A reply that stops at "but" or at a colon was cut off on its way to something else.
        re.compile(expand(r"(?:<conjunction>\W*|[,:，：…]|\.\.)\Z", terms)),
    )


@cache
def _rules() -> dict[str, Any]:
    return bundled_toml(__package__, "concise.toml")
