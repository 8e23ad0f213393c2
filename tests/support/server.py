"""A scripted OpenAI-compatible server on loopback."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHORTEST_WIN = [
    "take rusty sword",
    "go east",
    "take red key",
    "take magic crystal",
    "try crafting",
    "go west",
    "go north",
    "go north",
    "attack with silver sword",
    "go east",
    "take dragon's treasure",
]

DROP = object()  # close the connection without a response


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)

    def content(self):
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


def completion(text, *, id="chatcmpl-1", model="m", finish="stop", **fields):
    return {
        "id": id,
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    } | fields


def error(status, type="server_error", message="It went wrong.", **headers):
    return Response({"error": {"type": type, "message": message}}, status, headers)


TOO_LONG = error(400, "context_length_exceeded", "This model's maximum context length is 4096 tokens.")
NOTHING = completion("", usage={"prompt_tokens": 100, "completion_tokens": 0, "total_tokens": 100})
GONE = [DROP] * 4  # a call is lost in every try, which stops the run


def legal_actions(request):
    listed = re.split(r"(?:Available a|A)ctions:\n", request["messages"][-1]["content"])[-1].split("\n\n")[0]
    return [line.removeprefix("- ") for line in listed.splitlines()]


def wanderer(request):
    """Its reply depends on the request alone, so an interrupted run must end as an undisturbed one does."""
    mark = hashlib.sha256(json.dumps(request).encode()).hexdigest()
    actions = legal_actions(request)
    action = actions[int(mark, 16) % len(actions)]
    text = json.dumps({"reasoning": "Why not.", "action": action}) if "response_format" in request else None
    return completion(text or f"Why not.\nACTION: {action}", id=f"chatcmpl-{mark[:24]}", model=request["model"])


def script(*steps):
    """Each step is an action, a whole reply, a Response, DROP, or a function of the request."""
    ahead = list(enumerate(steps))

    def answer(request):
        number, step = ahead.pop(0)
        if isinstance(step, str):
            return completion(f"Because.\nACTION: {step}", id=f"chatcmpl-{number}", model=request["model"])
        return step(request) if callable(step) else step

    return answer


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests, self.headers, self.paths = [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        pass  # clients get killed on purpose

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.paths.append(self.path)
        response = self.server.answer(request)
        if response is DROP:
            return
        response = response if isinstance(response, Response) else Response(response)
        content = response.content()
        self.send_response(response.status)
        for name, value in (
            {"content-type": "application/json", "content-length": len(content)} | response.headers
        ).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, *arguments):
        pass
