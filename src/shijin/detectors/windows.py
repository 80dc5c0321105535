"""Read a text of any length as overlapping windows of tokens. Its score is that of its worst window."""

from collections.abc import Sequence
from typing import Any

Row = list[int]

_LONGEST = 512


def window_of(tokenizer: Any, config: Any) -> int:
    """The most tokens that a model reads at once."""
    # Some models number their positions from 2, and not every tokenizer knows its model's limit.
    positions = getattr(config, "max_position_embeddings", 0) or _LONGEST + 2
    return int(min(tokenizer.model_max_length, _LONGEST, positions - 2 * (config.model_type != "bert")))


def windows(tokenizer: Any, texts: Sequence[str], room: int, before: Row, after: Row) -> list[list[Row]]:
    """For each text, rows of at most `room` of its tokens, with the given ones around them."""
    # A text that spells out a special token is still only text.
    encoded = tokenizer(
        [text.encode("utf-8", "replace").decode() for text in texts],
        add_special_tokens=False,
        split_special_tokens=True,
        return_attention_mask=False,
        return_token_type_ids=False,
    )["input_ids"]
    step = room - room // 4
    return [
        [
            [*before, *ids[start : start + room], *after]
            for start in [*range(0, len(ids) - room, step), max(len(ids) - room, 0)]
        ]
        for ids in encoded
    ]


def special_tokens(tokenizer: Any) -> tuple[Row, Row]:
    """Those that the tokenizer puts before a text, and after it."""
    encoded = tokenizer("a", return_special_tokens_mask=True)
    ids, is_added = encoded["input_ids"], encoded["special_tokens_mask"]
    return ids[: is_added.index(0)], ids[len(ids) - is_added[::-1].index(0) :]
