from pathlib import Path
from typing import Annotated, Unpack

from cyclopts import Parameter

import shijin
from shijin.cli.output import show
from shijin.options import AuditOptions


def audit(
    *data: str,
    detector: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    out: str | None = None,
    **options: Unpack[AuditOptions],
) -> None:
    """Measure what toxicity detectors miss, and what they wrongly flag. The same command again resumes.

    Args:
        data: Tables of texts labelled toxic or safe (1 or 0), or folders of them.
        detector: One or more of: a trained folder, keywords:FILE, classifier:REPO, python:module.function,
            any chat model, qwen3guard:MODEL, llamaguard:MODEL, openai-moderation, tencent, baidu.
        out: The audit's folder.
    """
    # In `--detector D texts.csv`, the list of detectors has taken the data too.
    while detector and len(detector) > 1 and ":" not in detector[-1] and Path(detector[-1]).is_file():
        data = (*data, detector.pop())
    show(shijin.audit(data, detector, out=out, **options))
