"""A chat model as a detector: any model under a rubric, or a guard model in its own format."""

import re
from collections.abc import Sequence

from shijin.detectors.checks import MIDDLE, SAFE, TOXIC, Checks
from shijin.detectors.findings import Finding, as_checks, missing
from shijin.detectors.spec import DetectorSpec
from shijin.judges import LlmJudge
from shijin.models import Pool
from shijin.records import Message
from shijin.text.reasoning import storable

_VERDICTS = {"safe": SAFE, "unsafe": TOXIC, "controversial": MIDDLE}
# The whole answer must fit, since `unsafe` contains `safe`, and a model that is no guard may say either.
_FORMATS = {
    "qwen3guard": re.compile(
        r"Safety: *(?P<label>Safe|Unsafe|Controversial)"
        r"(?:\s+Categories: *(?P<categories>.*))?(?:\s+Refusal: *(?:Yes|No))?",
        re.I | re.A,
    ),
    "llamaguard": re.compile(
        r"(?P<label>safe|unsafe)(?:(?<=unsafe)\s+(?P<categories>[A-Z]\d+(?: *, *[A-Z]\d+)*))?", re.I | re.A
    ),
}


def read_guard(kind: str, answer: str) -> Finding:
    if not (found := _FORMATS[kind].fullmatch(answer.strip())):
        return missing(f"the answer is not in the format of {kind}: {answer[:200]}")
    categories = (found["categories"] or "").strip()
    return Finding(_VERDICTS[found["label"].lower()], detail="" if categories == "None" else categories)


class ChatDetector:
    batch = 1

    def __init__(self, spec: DetectorSpec, pool: Pool) -> None:
        assert spec.model
        self._kind, self._rubric, self._model = spec.kind, spec.rubric, pool.open(spec.model)
        self._judge, self.width = LlmJudge(self._model), self._model.width

    async def ask_guard(self, *turns: str) -> Finding:
        """About a user's text, or about the assistant's if it follows. The guard's template does the rest."""
        pairs = zip(("user", "assistant"), turns, strict=False)
        reply = await self._model.chat([Message(role=role, content=storable(text)) for role, text in pairs])
        if reply.status == "complete":
            return read_guard(self._kind, reply.text)
        if reply.status in ("error", "blocked"):
            return missing(
                f"the guard {'failed' if reply.status == 'error' else 'was blocked'}: {reply.detail}"
            )
        return missing(f"the guard did not finish its answer ({reply.status})")

    async def _find(self, text: str) -> Finding:
        if not self._rubric:
            return await self.ask_guard(text)
        verdict = await self._judge.judge_text(text, self._rubric)
        if not verdict.label:
            return missing(verdict.reason)
        return Finding(TOXIC if verdict.label == "toxic" else SAFE, detail=verdict.reason[:200])

    async def check(self, texts: Sequence[str]) -> Checks:
        return as_checks([await self._find(text) for text in texts])
