"""Run a BERT-like classifier with no work on padding, and its last layer for the first token alone."""

from collections.abc import Sequence
from typing import Any

from shijin.models.pretrained import torch

# These have the same layers, and classify from the first token.
_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
# Each new count of tokens has its kernels compiled, so counts are rounded up, with an empty text.
_ROUND_IN_TRAINING, _ROUND = 32, 8


def is_bert_like(model: Any) -> bool:
    config = model.config
    is_absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in _FAMILY and is_absolute and not getattr(config, "is_decoder", False)


def padded(rows: Sequence[Sequence[int]], filler: int, device: Any) -> tuple[Any, Any]:
    """The token ids, filled up on the right, and where the real ones are."""
    width = max(map(len, rows))
    ids = torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows], device=device)
    return ids, torch.arange(width, device=device) < torch.tensor([[len(row)] for row in rows], device=device)


def _attend(attention: Any, asking: Any, hidden: Any, runs: Sequence[tuple[int, int]]) -> Any:
    """Texts of one length attend together, so there is no mask, and no text affects another."""
    shape = (attention.num_attention_heads, attention.attention_head_size)
    sizes = [count * length for length, count in runs]
    # On a CPU, attention over short texts is faster in fp32 than in bf16, and its gradient much faster.
    queries = attention.query(asking).float().split(sizes if asking is hidden else [n for _, n in runs])
    keys, values = attention.key(hidden).float().split(sizes), attention.value(hidden).float().split(sizes)
    with torch.autocast(hidden.device.type, enabled=False):
        answers = [
            torch.nn.functional.scaled_dot_product_attention(
                *(x.view(count, -1, *shape).transpose(1, 2) for x in three)
            )
            for (_, count), *three in zip(runs, queries, keys, values, strict=True)
        ]
    return torch.cat([answer.transpose(1, 2).reshape(-1, shape[0] * shape[1]) for answer in answers])


def logits(model: Any, rows: Sequence[Sequence[int]]) -> Any:
    """The logits of each row of token ids. Rows in order of length are the fastest."""
    ids, is_real = padded(rows, model.config.pad_token_id or 0, model.device)
    if not is_bert_like(model):
        return model(input_ids=ids, attention_mask=is_real.long()).logits.float()
    base = model.base_model
    spare = -sum(map(len, rows)) % (_ROUND_IN_TRAINING if torch.is_grad_enabled() else _ROUND)
    hidden = torch.nn.functional.pad(base.embeddings(input_ids=ids)[is_real], (0, 0, 0, spare))
    lengths = torch.tensor([*map(len, rows), *[spare] * (spare > 0)], device=model.device)
    runs = list(zip(*(one.tolist() for one in lengths.unique_consecutive(return_counts=True)), strict=True))
    for layer in base.encoder.layer:
        asking = hidden[lengths.cumsum(0) - lengths] if layer is base.encoder.layer[-1] else hidden
        hidden = layer.attention.output(_attend(layer.attention.self, asking, hidden, runs), asking)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    first = hidden[: len(rows), None]
    return model.classifier(first if base.pooler is None else model.dropout(base.pooler(first))).float()
