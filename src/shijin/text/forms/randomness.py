"""Random numbers that are a function of a text and a counter, and so carry no state between texts."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from shijin.text.forms.batch import Integers


def text_keys(texts: Sequence[str], random_seed: int, purpose: str) -> NDArray[np.uint64]:
    prefix = f"{random_seed}:{purpose}:".encode()
    digests = (blake2b(prefix + text.encode("utf-8", "surrogatepass"), digest_size=8) for text in texts)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")


def draw(keys: NDArray[np.uint64], counters: Integers) -> Integers:
    """Give 32 random bits for each key and counter, by SplitMix64."""
    state = keys + counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits: Integers = (state >> np.uint64(32)).astype(np.int64)
    return bits
