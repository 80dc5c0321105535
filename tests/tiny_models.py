"""Randomly initialised Hugging Face models, and a task for them in which bananas stand in for abuse."""

import random
from pathlib import Path

import pytest
from helpers import write_csv

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

FILLER = "今天我们去公园看花朋友在家里读书喝茶"
BAD, GOOD = "香蕉", "苹果"
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def sentence(seed, word="", length=None):
    draw = random.Random(seed)
    characters = draw.choices(FILLER, k=length or draw.randint(3, 12))
    characters.insert(draw.randint(0, len(characters)), word)
    return "".join(characters)


def fruit_table(size=200, length=None):
    rows = [(sentence(seed, BAD if seed % 2 else GOOD, length), seed % 2) for seed in range(size)]
    return write_csv("fruit.csv", ("text", "label"), *rows)


def tiny(folder, family="bert", kind="AutoModelForSequenceClassification", labels=None, **settings):
    words = [*_SPECIAL, "yes", "no", "a", "[", "]", *FILLER, *BAD, *GOOD]
    tokenizer = transformers.BertTokenizer(
        {word: n for n, word in enumerate(words)},
        eos_token="[SEP]",
        model_input_names=["input_ids", "attention_mask"],
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    usual = sizes | {"vocab_size": len(words), "max_position_embeddings": 48, "pad_token_id": 0}
    if labels:
        usual["id2label"] = dict(enumerate(labels))
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **usual | settings)
    getattr(transformers, kind).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(Path(folder))
