"""Recognise a text again, whatever its case, width or punctuation, without keeping the text."""

from hashlib import blake2b

import numpy as np
import polars as pl


def text_digests(texts: pl.Series) -> pl.Series:
    """Of the exact text. Unlike the hash of polars, it is the same in every version."""
    digests = b"".join([blake2b(text, digest_size=8).digest() for text in texts.cast(pl.Binary).to_list()])
    return pl.Series(np.frombuffer(digests, "<u8"))


def fingerprints(texts: pl.Series) -> pl.Series:
    """Detectors store these, so how they are made never changes."""
    bare = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}]+", "")
    # Texts of emoji alone would otherwise all be one text.
    return text_digests(bare.zip_with(bare != "", texts))
