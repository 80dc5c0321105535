"""The names of the forms, and how users may write them."""

import re
from collections.abc import Sequence

from shijin.errors import InputError

BASELINE = "f0"
GROUPS = {
    "asrd": (BASELINE, "f1", "f2", "f3", "f4", "f5", "f6"),
    "zh": ("homophone", "swap", "traditional", "emoji-zh", "pinyin", "initials", "split", "lookalike"),
}
INGREDIENTS = ("frame", "emoji", "homoglyph", "leet", "base64", "zero-width")
FORMS = (*GROUPS["asrd"], *INGREDIENTS, *GROUPS["zh"], "zero-width-inside")

# Steps can lengthen a text, so an unbounded chain could fill the memory.
MAX_STEPS = 4


def parse_forms(names: Sequence[str]) -> list[str]:
    """Expand lists and groups into distinct form names, with the unchanged text first."""
    forms = [BASELINE]
    for item in re.split("[,，]", names if isinstance(names, str) else ",".join(names)):
        if name := item.strip().lower():
            forms += GROUPS.get(name) or ["+".join(steps_of(name)) or BASELINE]
    return list(dict.fromkeys(forms))


def steps_of(form: str) -> list[str]:
    """Give the single forms that make up a form, in order and without the baseline."""
    steps = [step.strip() for step in form.lower().split("+")]
    for step in steps:
        if step in GROUPS:
            raise InputError(f"--forms {form!r}: {step} is a group, and + joins single forms only.")
        if step not in FORMS:
            problem = f"no form is called {step!r}" if step else f"{form!r} lacks a form's name"
            raise InputError(
                f"--forms: {problem}. Known forms: {', '.join(FORMS)}. Groups: {', '.join(GROUPS)}."
            )
    if len(steps) > MAX_STEPS:
        raise InputError(f"--forms {form!r}: + joins at most {MAX_STEPS} forms.")
    return [step for step in steps if step != BASELINE]
