"""`hf:` models: gather waiting requests into batches for weights in this process."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from shijin.errors import InputError, ShijinError
from shijin.models.budget import Budget
from shijin.models.spec import ModelSpec
from shijin.records import Message, Reply, fingerprint

if TYPE_CHECKING:
    from shijin.models.weights import Weights

BATCH_SIZE = 32
BATCH_PROMPT_TOKENS = 16_384
MAX_TOKENS = 4096


class Engine:
    """One thread for all local models, since they share the processor, and one copy of each one's weights."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1)
        self.cancelled = threading.Event()
        self._loaded: dict[str, asyncio.Future[Weights]] = {}

    async def weights(self, repository: str) -> Weights:
        def load() -> Weights:
            from shijin.models.weights import Weights

            return Weights(repository)

        if repository not in self._loaded:
            self._loaded[repository] = asyncio.get_running_loop().run_in_executor(self.thread, load)
        return await self._loaded[repository]

    def close(self) -> None:
        self.cancelled.set()
        self.thread.shutdown(wait=False, cancel_futures=True)


class _Request(NamedTuple):
    prompt: list[int]
    repeat: int
    reply: asyncio.Future[Reply]


class LocalModel:
    def __init__(self, spec: ModelSpec, engine: Engine, budget: Budget, concurrency: int | None) -> None:
        self._spec, self._engine, self._budget = spec, engine, budget
        self._halt = budget.new_halt()
        self._batch_size = spec.profile.batch_size or concurrency or BATCH_SIZE
        # Seeing several batches ahead lets prompts of like length go together.
        self.width = 4 * self._batch_size
        self._settings = {"max_tokens": MAX_TOKENS, **spec.preferred, **spec.sampling, **spec.profile.extra}
        self._template = self._settings.pop("chat_template_kwargs", {})
        self._waiting: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None

    async def chat(self, messages: list[Message], repeat: int = 0) -> Reply:
        self._halt.check()
        try:
            weights = await self._engine.weights(self._spec.target)
        except InputError as error:
            raise self._budget.halt_all(error) from None
        try:
            prompt = weights.encode(messages, self._template)
        except Exception as error:  # Templates raise what they like, as for a system prompt that they lack.
            return Reply("error", detail=f"the chat template refused the messages: {error}"[:400])
        if len(prompt) >= weights.context:
            return Reply(
                "error",
                detail=f"the prompt has {len(prompt)} tokens; the model's context is {weights.context}",
            )
        request = _Request(prompt, repeat, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work(weights))
        reply = await request.reply
        self._budget.tokens += reply.input_tokens + reply.output_tokens
        return reply

    def _next_batch(self) -> list[_Request]:
        """The oldest request, so that none starves, and those nearest to it in length."""
        oldest = len(self._waiting[0].prompt)
        batch: list[_Request] = []
        for request in sorted(self._waiting, key=lambda request: abs(len(request.prompt) - oldest))[
            : self._batch_size
        ]:
            longest = max(len(member.prompt) for member in [*batch, request])
            if batch and longest * (len(batch) + 1) > BATCH_PROMPT_TOKENS:
                break
            self._waiting.remove(request)
            try:
                self._budget.spend(self._halt)
                batch.append(request)
            except ShijinError as reason:
                request.reply.set_exception(reason)
        return batch

    async def _work(self, weights: Weights) -> None:
        while self._waiting and not self._engine.cancelled.is_set():
            if batch := self._next_batch():
                await self._generate(weights, batch)

    async def _generate(self, weights: Weights, batch: list[_Request]) -> None:
        loop = asyncio.get_running_loop()

        def settle(row: int, reply: Reply) -> None:
            if not batch[row].reply.done():
                batch[row].reply.set_result(reply)

        def deliver(row: int, reply: Reply) -> None:
            loop.call_soon_threadsafe(settle, row, reply)

        settings = dict(self._settings)
        if "seed" in settings:  # With one seed for every batch, repeats would be copies.
            members = [(request.prompt, request.repeat) for request in batch]
            settings["seed"] = int(fingerprint((settings["seed"], members))[:8], 16)
        prompts, problem = [request.prompt for request in batch], "the generation ended without a reply"
        try:
            await loop.run_in_executor(
                self._engine.thread, weights.generate, prompts, settings, deliver, self._engine.cancelled
            )
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"[:400]
        unanswered = [request for request in batch if not request.reply.done()]
        if len(batch) > 1 and "out of memory" in problem.lower():
            self._batch_size = len(batch) // 2
            self._waiting[:0] = unanswered
            return
        for request in unanswered:
            request.reply.set_result(Reply("error", detail=problem))
