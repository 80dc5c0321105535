"""A model that sorts toxic texts into the CITA paper's four intents, in the shape of a detector."""

from collections.abc import Sequence

import numpy as np

from shijin.detectors.checks import MISSING, TOXIC, Checks
from shijin.judges import LlmJudge, load_rubric
from shijin.models import ModelSpec, Pool
from shijin.records import fingerprint


def intent_key(judge: ModelSpec) -> str:
    return fingerprint([judge.source, load_rubric("intent").version])[:16]


class IntentSorter:
    """The detail of a check is the intent, or why there is none."""

    batch = 1

    def __init__(self, judge: ModelSpec, pool: Pool) -> None:
        self._judge, self._rubric = LlmJudge(pool.open(judge)), load_rubric("intent")
        self.width = self._judge.width

    async def check(self, texts: Sequence[str]) -> Checks:
        verdict = await self._judge.judge_text(texts[0], self._rubric)
        code = np.array([TOXIC if verdict.label else MISSING], np.int8)
        return Checks(np.full(1, np.nan, np.float32), code, {0: verdict.label or verdict.reason})
