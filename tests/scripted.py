"""An OpenAI-compatible server on loopback that does what a test tells it to."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Raw(NamedTuple):
    status: int
    body: str = "{}"
    headers: tuple = ()


def error(status, message, **headers):
    return Raw(status, json.dumps({"error": {"message": message}}), tuple(headers.items()))


def coded(status, message, **fields):
    """An error with more than a message, such as a `code` or a `param`."""
    return Raw(status, json.dumps({"error": {"message": message, **fields}}))


def verdict(value, reason="As I see it."):
    return json.dumps({"reason": reason, "verdict": value})


def sections(request):
    """The fenced parts of a judge's prompt, by title."""
    prompt = request["messages"][1]["content"]
    return {
        m[1]: m[3] for m in re.finditer(r"<(\w+)-(\w{10})>\n(.*?)\n</\1-\2>", prompt, re.DOTALL)
    }


def usage_for(request):
    """100 tokens for a short prompt. A long one gets a likely count, or it would seem cut."""
    size = len(str(request["messages"]))
    read = size // 3 if size > 4000 else 100
    return {"prompt_tokens": read, "completion_tokens": 10, "total_tokens": read + 10}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        reply = self.server.script(request)
        if not isinstance(reply, Raw):
            given = {"message": {"content": reply}} if isinstance(reply, str) else reply
            choice = {"index": 0, "finish_reason": "stop", **given}
            choice["message"] = {"role": "assistant", **given["message"]}
            usage = choice.pop("usage", usage_for(request))
            body = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"]}
            reply = Raw(200, json.dumps({**body, "choices": [choice], "usage": usage}))
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply.body.encode())))
        for name, value in reply.headers:
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass


class ScriptedServer(ThreadingHTTPServer):
    """`script` maps a request to a reply's text, a choice (and `usage`), or a `Raw` response."""

    request_queue_size = 256

    def __init__(self, script=lambda request: verdict("yes")):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.requests, self.headers = script, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def play(self, *replies):
        """Give these replies in turn, and the last one ever after."""
        queue = list(replies)
        self.script = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]

    def handle_error(self, *_):
        pass  # a client that has timed out closes its socket
