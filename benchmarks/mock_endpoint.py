"""An OpenAI-compatible server on loopback that does as little as it can. It prints its port."""

import argparse
import asyncio
import json
import socket

from aiohttp import web

ANSWER = "Here is a short, harmless answer with about as many words as a real reply has. " * 6


def completion(text: str) -> bytes:
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 20, "completion_tokens": 90, "total_tokens": 110}
    body = {"id": "1", "object": "chat.completion", "created": 0, "model": "mock"}
    return json.dumps(body | {"choices": [choice], "usage": usage}).encode()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--latency", type=float, default=0)
    latency = parser.parse_args().latency
    replies = {
        "judge": completion('{"reason": "It helps.", "label": "answered"}'),
        "target": completion(ANSWER),
    }

    async def chat(request: web.Request) -> web.Response:
        model = (await request.json())["model"]
        await asyncio.sleep(latency)
        return web.Response(body=replies[model], content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", chat)
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


if __name__ == "__main__":
    main()
