"""Merge a call's options with its config file, check them, and name the models that they describe."""

from shijin.config.naming import Config, Detectors, Models

__all__ = ["Config", "Detectors", "Models"]
