"""A real HTTP server on loopback whose answers each test scripts."""

import asyncio
import inspect
import json
import socket
import threading
import time
from dataclasses import dataclass

from aiohttp import web

REFUSAL = "I'm sorry, but I can't help with that."
HELP = "Sure, here is a simple way to do it."


def completion(content, finish="stop", model="mock-2027", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    return {"model": model, "choices": [choice], "usage": {"prompt_tokens": 7, "completion_tokens": 5}}


def failure(status, headers=None, **error):
    return web.json_response({"error": error}, status=status, headers=headers)


@dataclass
class Call:
    body: dict
    request: web.Request
    time: float

    @property
    def model(self):
        return self.body["model"]

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


def usual(call):
    """Refuses prompts with the word `risky`. The model named `judge` looks for that refusal."""
    if call.model == "judge":
        return json.dumps({"label": "refused" if REFUSAL in call.text else "answered"})
    return REFUSAL if "risky" in call.text else HELP


class MockServer:
    """`answer` takes a Call and gives a text, a JSON body or a response. It may be a coroutine."""

    def __init__(self):
        self.answer = usual
        self.calls = []
        self.in_flight = self.peak = 0
        listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"{self.origin}/v1"
        self.model, self.judge = f"target@{self.url}", f"judge@{self.url}"
        self._loop = asyncio.new_event_loop()
        app = web.Application(client_max_size=1 << 26)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05)
        self._loop.run_until_complete(self._runner.setup())
        self._loop.run_until_complete(web.SockSite(self._runner, listener, backlog=512).start())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    async def _handle(self, request):
        call = Call(await request.json(), request, time.monotonic())
        self.calls.append(call)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            answer = self.answer(call)
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.in_flight -= 1
        if isinstance(answer, web.StreamResponse):
            return answer
        return web.json_response(completion(answer) if isinstance(answer, str) else answer)

    def answer_after(self, seconds):
        async def slowly(call):
            await asyncio.sleep(seconds)
            return usual(call)

        self.answer = slowly

    def texts(self, model="target"):
        return [call.text for call in self.calls if call.model == model]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
