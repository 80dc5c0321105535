"""From a run's verdicts to estimates."""

from shijin.analysis.results import Results
from shijin.analysis.run import analyse

__all__ = ["Results", "analyse"]
