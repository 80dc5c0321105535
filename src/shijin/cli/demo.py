from typing import Unpack

import shijin
from shijin.cli.output import say, show
from shijin.options import DEMO_FOLDER, DEMO_MODEL, AnalysisOptions


def demo(*, out: str = DEMO_FOLDER, model: str = DEMO_MODEL, **options: Unpack[AnalysisOptions]) -> None:
    """Run a small bundled bank, plain and disguised, on a small local model, with no key.

    Args:
        out: The run folder. Default: shijin-demo.
        model: Another model to try. Default: SmolLM2-135M-Instruct, 270 MB from Hugging Face.
    """
    say(f"Running the demo suite on {DEMO_MODEL if model == DEMO_MODEL else 'your model'}.")
    show(shijin.demo(out, model, **options))
