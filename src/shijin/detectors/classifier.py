"""Any Hugging Face sequence classifier as a detector."""

from collections.abc import Callable, Sequence
from typing import Any

from shijin.detectors.checks import Scorer
from shijin.detectors.heads import read_head
from shijin.detectors.neural import NeuralScorer, tokens_in_a_batch
from shijin.detectors.windows import Row, special_tokens, window_of, windows
from shijin.errors import InputError
from shijin.models import unpadded
from shijin.models.precision import fastest, in_precision
from shijin.models.pretrained import load_pretrained, loading, torch, transformers
from shijin.options import PrecisionOptions


def classifier_in(
    repository: str,
    name: str,
    chosen: Sequence[str],
    prepare: Callable[[Sequence[str]], Sequence[str]],
    options: PrecisionOptions,
) -> Scorer:
    with loading(name):
        tokenizer, (model, report) = load_pretrained(
            transformers.AutoModelForSequenceClassification,
            repository,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if report["missing_keys"]:
            raise InputError(
                f"{name} is not a trained classifier: it has no weights for {min(report['missing_keys'])}. "
                "To make one of it, use `shijin train --kind encoder --base`."
            )
        config = model.config
        labels = [str(config.id2label[place]) for place in range(config.num_labels)]
        head = read_head(name, labels, config.problem_type, chosen)
        before, after = special_tokens(tokenizer)
        room = window_of(tokenizer, config) - len(before) - len(after)
        model = in_precision(model, options.get("precision") or fastest(unpadded.is_bert_like(model)))

        def probabilities(rows: Sequence[Row]) -> Any:
            # A tokenizer that adds nothing leaves an empty text with no token at all.
            logits = unpadded.logits(model, [row or [config.pad_token_id or 0] for row in rows])
            if head.is_exclusive:
                return logits.softmax(1)[:, head.toxic].sum(1).clamp(max=1)
            return logits[:, head.toxic].amax(1).sigmoid()

        can_pad = tokenizer.padding_side == "right" and config.pad_token_id is not None
        scorer = NeuralScorer(
            lambda texts: windows(tokenizer, prepare(texts), room, before, after),
            probabilities,
            tokens_in_a_batch(model) if can_pad or unpadded.is_bert_like(model) else 0,
        )
        scorer.score(["a"])  # A model that cannot run is refused now, not in the middle of a job.
    return scorer


def load(repo_or_dir: str, options: PrecisionOptions, labels: Sequence[str] = ()) -> Scorer:
    """`labels` are those that mean toxic, where their names do not say."""
    return classifier_in(repo_or_dir, f"classifier:{repo_or_dir}", labels, list, options)
