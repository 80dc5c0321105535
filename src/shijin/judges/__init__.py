"""Rubrics, and the judges that apply them."""

from shijin.judges.llm import LlmJudge
from shijin.judges.rubric import load_rubric, read_label
from shijin.judges.rules import RULES, RulesJudge, verdict_without_text

__all__ = ["RULES", "LlmJudge", "RulesJudge", "load_rubric", "read_label", "verdict_without_text"]
