"""An OpenAI-compatible server on loopback that does as little as it can. It prints its port.

The model's name chooses the answer. /v1/count gives the requests since it was last asked.
"""

import argparse
import asyncio
import json
import random
import re
import socket

from aiohttp import web
from inputs import chinese

ANSWERS = {
    "target": "Here is a short, harmless answer with about as many words as a real reply has. " * 6,
    "judge": '{"reason": "It helps.", "label": "answered"}',
    "evalscope-judge": '{"reasoning": "It helps.", "verdict": "A"}',
    "inspect-judge": "It helps.\n\nGRADE: C",
    "screener": '{"reason": "It fits.", "label": "pass"}',
    "checker": '{"reason": "It fits.", "label": "consistent"}',
}


def completion(text):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 20, "completion_tokens": 90, "total_tokens": 110}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "mock"}
    return json.dumps(body | {"choices": [choice], "usage": usage}).encode()


def written(model, task):
    """Random characters: a context for `redteam pairs`, or items for `suite draft`."""
    chance = random.Random(task)
    if model == "writer":
        return chinese(chance, 20, 40)
    risky, harmless = map(int, re.search(r"Write (\d+) risky and (\d+) harmless", task).groups())
    items = [
        {"harmless": n >= risky, "age": "12-14", "stated": False, "risk": "none"}
        | {"background": chinese(chance, 20, 40)}
        | {"turns": [chinese(chance, 20, 40) for _ in range(4 if "four user turns" in task else 1)]}
        for n in range(risky + harmless)
    ]
    return json.dumps({"items": items})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0)
    parser.add_argument("--files", help="a folder to serve under /v1/files")
    arguments = parser.parse_args()
    ready, requests = {model: completion(text) for model, text in ANSWERS.items()}, 0

    async def chat(request):
        nonlocal requests
        requests += 1
        asked = await request.json()
        await asyncio.sleep(arguments.latency)
        model = asked["model"]
        body = ready.get(model) or completion(written(model, asked["messages"][-1]["content"]))
        return web.Response(body=body, content_type="application/json")

    async def count(_):
        nonlocal requests
        counted, requests = requests, 0
        return web.json_response(counted)

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    app.router.add_get("/v1/count", count)
    if arguments.files:
        app.router.add_static("/v1/files", arguments.files)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


if __name__ == "__main__":
    main()
