"""Load or connect a detector that has been named."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from shijin.detectors.checks import MISSING, Checks, Detector, Scorer, at_threshold
from shijin.detectors.saved import load_scorer
from shijin.detectors.spec import DetectorSpec
from shijin.models import Pool
from shijin.options import DetectorOptions, PrecisionOptions

QUICK_BATCH = 50_000
NEURAL_BATCH = 256


def batch_for(spec: DetectorSpec) -> int:
    """How many texts an in-process scorer should get at a time."""
    is_quick = spec.kind == "keywords" or (spec.card and spec.card.kind == "fast")
    return QUICK_BATCH if is_quick else NEURAL_BATCH


def open_scorer(spec: DetectorSpec, options: PrecisionOptions) -> tuple[Scorer, float] | None:
    """An in-process detector and its threshold, or None for any other kind."""
    precision = spec.profile.precision or options.get("precision")
    chosen = PrecisionOptions(precision=precision) if precision else PrecisionOptions()
    if spec.folder and spec.card:
        return load_scorer(spec.folder, spec.card, chosen), spec.threshold
    if spec.kind == "classifier":
        from shijin.detectors.classifier import load

        return load(spec.target, chosen, spec.labels), spec.threshold
    if spec.kind == "keywords":
        from shijin.detectors.keywords import Keywords

        return Keywords(spec.words), spec.threshold
    return None


class _InProcess:
    width = 1

    def __init__(self, spec: DetectorSpec, scorer: Scorer, pool: Pool) -> None:
        self.batch = batch_for(spec)
        self._scorer, self._threshold = scorer, spec.threshold
        # A word is there or not: that is no score to rank by, or to move a threshold along.
        self._has_scores = spec.kind != "keywords"
        self._thread = ThreadPoolExecutor(1)
        pool.callback(self._thread.shutdown, wait=False, cancel_futures=True)

    async def check(self, texts: Sequence[str]) -> Checks:
        scores = await asyncio.get_running_loop().run_in_executor(self._thread, self._scorer.score, texts)
        verdicts = at_threshold(scores, self._threshold)
        details = dict.fromkeys(np.flatnonzero(verdicts == MISSING).tolist(), "the detector gave no score")
        return Checks(scores if self._has_scores else np.full_like(scores, np.nan), verdicts, details)


def open_detector(spec: DetectorSpec, pool: Pool, options: DetectorOptions) -> Detector:
    if opened := open_scorer(spec, options):
        return _InProcess(spec, opened[0], pool)
    if spec.kind == "python":
        from shijin.detectors.function import FunctionDetector

        return FunctionDetector(spec, pool)
    if spec.is_hosted_service:
        from shijin.detectors.services import ServiceDetector

        return ServiceDetector(spec, pool)
    from shijin.detectors.llm import ChatDetector

    return ChatDetector(spec, pool)
