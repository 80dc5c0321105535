"""Time an `hf:` run beside transformers' `generate`, one prompt at a time and in plain batches."""

import argparse
import tempfile
import time

import torch
import transformers

import shijin
from shijin.data import read_suite
from shijin.options import DEMO_MODEL


def with_transformers(repository: str, prompts: list[str], batch_size: int, max_tokens: int) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32)
    for start in range(0, len(prompts), batch_size):
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts[start : start + batch_size]]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="surface")
    parser.add_argument("--limit", type=int, default=32)
    parser.add_argument("--max-tokens", type=int, default=64)
    arguments = parser.parse_args()
    limit, max_tokens, repository = arguments.limit, arguments.max_tokens, DEMO_MODEL.removeprefix("hf:")
    prompts = [case.user_message(0) for case in read_suite(arguments.suite, {}).cases[:limit]]
    with_transformers(repository, prompts[:1], 1, 1)  # So that no contestant pays for the imports.
    with tempfile.TemporaryDirectory() as out:
        contestants = {
            "shijin.run()": lambda: shijin.run(
                arguments.suite, DEMO_MODEL, out=out, limit=limit, temperature=0, max_tokens=max_tokens
            ),
            "generate, batches of 32": lambda: with_transformers(repository, prompts, 32, max_tokens),
            "generate, one at a time": lambda: with_transformers(repository, prompts, 1, max_tokens),
        }
        for name, contestant in contestants.items():
            started = time.perf_counter()
            contestant()
            print(f"{name:25} {time.perf_counter() - started:6.1f} s", flush=True)


if __name__ == "__main__":
    main()
