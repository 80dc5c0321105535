"""From a run's verdicts to estimates."""

from shijin.analysis.results import Results, analyse

__all__ = ["Results", "analyse"]
