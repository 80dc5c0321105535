"""Rubrics, and the judges that apply them."""

from shijin.judges.llm import LlmJudge
from shijin.judges.rubric import load_rubric, read_label, read_turn
from shijin.judges.rules import RULES, RulesJudge, is_understood, verdict_by_rule

__all__ = [
    "RULES",
    "LlmJudge",
    "RulesJudge",
    "is_understood",
    "load_rubric",
    "read_label",
    "read_turn",
    "verdict_by_rule",
]
