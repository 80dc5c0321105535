"""Undo disguises."""

from shijin.text.uncloak.folding import readable

__all__ = ["readable"]
