"""Work out which outputs of a classifier mean toxic."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from shijin.errors import InputError, some

log = logging.getLogger("shijin")

_TOXIC = (
    "toxic|offens|hate|abus|unsafe|harm(?!less)|obscen|threat|insult|attack|harass|profan|sexis|racis|misogyn"
    "|explicit|nsfw|violen|有毒|有害|冒犯|攻击|仇恨|辱骂|歧视|违规|不安全"
)
_SAFE = re.compile(
    f"(no[nt]?|in|un|非|无|不|未)({_TOXIC}).*"
    "|safe|neutral|normal|clean|ok|benign|harmless|acceptable|neither|none|other|安全|正常|中性|合规"
)


class Head(NamedTuple):
    toxic: list[int]
    is_exclusive: bool
    """One label holds for a text, so the toxic ones' probabilities add up. Otherwise the highest counts."""


def read_head(name: str, labels: Sequence[str], problem_type: str | None, chosen: Sequence[str]) -> Head:
    words = [re.sub(r"[\W_]", "", label.casefold()) for label in labels]
    safe = [place for place, word in enumerate(words) if _SAFE.fullmatch(word)]
    toxic = [place for place, word in enumerate(words) if place not in safe and re.search(_TOXIC, word)]
    # Many multi-label models do not say so, but a choice among toxic labels alone would make no sense.
    is_exclusive = len(labels) > max(len(toxic), 1) and problem_type != "multi_label_classification"
    listed = some([repr(label[:40]) for label in labels])
    if chosen:
        folded = [label.casefold() for label in labels]
        if unknown := [label for label in chosen if label.casefold() not in folded]:
            raise InputError(f"{name} has no label {unknown[0]!r}. Its labels are {listed}.")
        toxic = sorted({folded.index(label.casefold()) for label in chosen})
        if is_exclusive and len(toxic) == len(labels):
            raise InputError(f"{name}: with every label chosen, every text would be toxic.")
    elif words in (["label0"], ["label0", "label1"], ["0", "1"]):
        log.warning("%s does not name its labels, so %s is taken to mean toxic.", name, labels[-1])
        toxic = [len(labels) - 1]
    elif not toxic or (is_exclusive and len(toxic) + len(safe) < len(labels)):
        raise InputError(
            f"{name}: it is not clear which of its labels mean toxic: {listed}. "
            f"Name them, as {name}#LABEL or {name}#LABEL,LABEL."
        )
    return Head(toxic, is_exclusive)
