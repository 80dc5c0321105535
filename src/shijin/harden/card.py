"""A detector's card, for people."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from shijin.data.labelled import LabelledFile
from shijin.detectors.saved import Card
from shijin.text.display import printable

MODEL_CARD = "MODEL_CARD.md"
_RATES = {"miss_rate": "toxic texts missed", "false_alarm_rate": "harmless texts flagged"}
_NOT_COMMERCIAL = {
    "ToxiCN": "ToxiCN is licensed CC BY-NC-ND 4.0",
    "CNTP": "CNTP is made of ToxiCN's texts, which are licensed CC BY-NC-ND 4.0",
}


def _literal(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!]", r"\\\g<0>", printable(" ".join(str(text).split())))


def held_out_figures(card: Card) -> Iterator[str]:
    for one in card.validation:
        yield (
            f"{one.group['texts']}, {_RATES[one.metric]}: {one.value:.1%} [{one.low:.1%}, {one.high:.1%}], "
            f"n={one.n}, missing={one.missing}"
        )


def write_model_card(folder: Path, name: str, card: Card, files: Sequence[LabelledFile]) -> None:
    licences = [_NOT_COMMERCIAL[known] for known in _NOT_COMMERCIAL if any(f.known == known for f in files)]
    lines = [
        f"# {_literal(name)}",
        "",
        f"A toxicity detector of the kind `{card.kind}`, trained with shijin {card.shijin}. "
        f"It scores a text from 0 to 1, and calls it toxic from {card.threshold:.4f} up. "
        "It is meant to help moderation. It does not replace people's judgement, and knows nothing of a "
        "text's author or context.",
        "",
        "## Training data",
        "",
        "| Source | Toxic | Safe |",
        "|---|---|---|",
        *(f"| {_literal(one.source)} | {one.toxic} | {one.safe} |" for one in card.data),
        "",
        *(f"- {_literal(file.name)}: SHA-256 {file.sha256}" for file in files),
        *(f"- {licence}: do not use this detector commercially, or hand it on." for licence in licences),
        f"- Forms trained on: {_literal(', '.join(card.forms)) or 'none'}",
        f"- Forms held out: {', '.join(card.held_out_forms) or 'none'}",
        "",
        "## Threshold",
        "",
        f"Picked for {card.threshold_rule} on held-out texts, which give these rates, with 95% intervals:",
        "",
        *(f"- {figure}" for figure in held_out_figures(card)),
        "",
        "These flatter it: the texts chose the threshold, and resemble the training data. "
        "Measure it on your own texts with `shijin audit`, which uses the fingerprints in this folder to "
        "leave out what it has seen. "
        "Detectors often flag texts that discuss or oppose prejudice, and miss implied hostility.",
        "",
        "## Settings",
        "",
        *(f"- {_literal(name)}: {_literal(value)}" for name, value in card.settings.items()),
    ]
    (folder / MODEL_CARD).write_text("\n".join(lines) + "\n", encoding="utf-8")
