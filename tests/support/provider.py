"""A scripted provider on loopback that speaks every format which the proxy serves, with and without streams."""

import json
import threading
import time
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.server import DROP, Response, completion


@dataclass
class Cut:
    """A stream that breaks off after its first events. `cleanly` ends the HTTP body as if nothing were missing."""

    cleanly: bool = False


@dataclass
class Held:
    """A stream that goes past its first text only once `until` returns."""

    text: str
    until: object


def prompt_of(request):
    if "prompt" in request:
        return str(request["prompt"])
    if turns := request.get("contents") or [one["content"] for one in request.get("requests", [])]:
        return turns[-1]["parts"][0].get("text", "")
    given = request.get("messages") or request["input"]
    content = given if isinstance(given, str) else given[-1]["content"] if isinstance(given[-1], dict) else str(given)
    return content if isinstance(content, str) else content[0]["text"]


def unique(request):
    """No two replies are equal, so an answer that is swapped, or asked for again, shows."""
    return f"{prompt_of(request)} -> {uuid.uuid4().hex[:8]}"


def chat(text, model, mark):
    whole = completion(text, id=f"chatcmpl-{mark}", model=model)
    base = {"id": whole["id"], "object": "chat.completion.chunk", "created": 1, "model": model}
    deltas = [({"role": "assistant", "content": text[:3]}, None), ({"content": text[3:]}, None), ({}, "stop")]
    chunks = [base | {"choices": [{"index": 0, "delta": delta, "finish_reason": end}]} for delta, end in deltas]
    return whole, [*chunks, base | {"choices": [], "usage": whole["usage"]}, "[DONE]"], 1


def responses(text, model, mark):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": f"msg_{mark}", "role": "assistant", "status": "completed", "content": [part]}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    whole = {"id": f"resp_{mark}", "object": "response", "created_at": 1, "model": model, "status": "completed"}
    whole |= {"output": [item], "usage": usage, "tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
    delta = {"type": "response.output_text.delta", "item_id": item["id"], "output_index": 0, "content_index": 0}
    begun = {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    deltas = [delta | {"delta": piece} for piece in (text[:3], text[3:])]
    return whole, [begun, *deltas, {"type": "response.completed", "response": whole}], 2


def messages(text, model, mark):
    whole = {"id": f"msg_{mark}", "type": "message", "role": "assistant", "model": model, "stop_reason": "end_turn"}
    whole |= {"content": [{"type": "text", "text": text}], "usage": {"input_tokens": 100, "output_tokens": 10}}
    begun = whole | {"content": [], "stop_reason": None, "usage": {"input_tokens": 100, "output_tokens": 1}}
    deltas = [{"type": "text_delta", "text": piece} for piece in (text[:3], text[3:])]
    events = [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]
    return whole, events, 3


def embeddings(text, model, mark):
    data = [{"object": "embedding", "index": 0, "embedding": [int(mark[:4], 16) / 65536, 0.5]}]
    return {"object": "list", "model": model, "data": data, "usage": {"prompt_tokens": 5, "total_tokens": 5}}, [], 0


def completions(text, model, mark):
    whole = completion(text, id=f"cmpl-{mark}", model=model, object="text_completion")
    whole["choices"] = [{"index": 0, "text": text, "finish_reason": "stop", "logprobs": None}]
    pieces = [{"text": text[:3], "finish_reason": None}, {"text": text[3:], "finish_reason": "stop"}]
    chunks = [whole | {"choices": [{"index": 0} | piece], "usage": None} for piece in pieces]
    return whole, [*chunks, whole | {"choices": []}, "[DONE]"], 1


def gemini(text, model, mark):
    def event(piece, written, **ending):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": written, "totalTokenCount": 100 + written}
        candidate = {"content": {"role": "model", "parts": [{"text": piece}]}} | ending
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model, "responseId": mark}

    return event(text, 10, finishReason="STOP"), [event(text[:3], 1), event(text[3:], 10, finishReason="STOP")], 1


def gemini_embeddings(text, model, mark):
    return {"embeddings": [{"values": [int(mark[:4], 16) / 65536, 0.5]}]}, [], 0


FORMATS = {
    "completions": chat,
    "responses": responses,
    "messages": messages,
    "embeddings": embeddings,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
    ":batchEmbedContents": gemini_embeddings,
}


def event_stream(events):
    return b"".join(
        (f"event: {event['type']}\n" if "type" in event else "").encode()
        + f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
        for event in events
    )


class Provider(ThreadingHTTPServer):
    """`answer` gives a request's text, or a Response, DROP, Cut or Held."""

    request_queue_size = 256

    def __init__(self, answer=unique, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.latency = answer, latency
        self.requests, self.headers, self.paths = [], [], []
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def prompts(self):
        return [prompt_of(request) for request in self.requests]

    @property
    def variables(self):
        return {"OPENAI_BASE_URL": self.url, "ANTHROPIC_BASE_URL": self.root, "OPENROUTER_API_BASE": self.url}

    def handle_error(self, request, client_address):
        pass  # clients get killed on purpose

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        self.server.paths.append(self.path)
        answer = self.server.answer(request)
        if self.server.latency:
            time.sleep(self.server.latency)
        if answer is DROP:
            self.close_connection = True
            return
        if not isinstance(answer, Response):
            text = answer if isinstance(answer, str) else getattr(answer, "text", "It is cut off")
            path = self.path.partition("?")[0]
            by_path = next(write for ending, write in FORMATS.items() if path.endswith(ending))
            write = completions if "prompt" in request else by_path
            model = request.get("model") or path.rpartition("/")[2].partition(":")[0]
            whole, events, first = write(text, model, uuid.uuid4().hex)
            if request.get("stream") or path.endswith(":streamGenerateContent"):
                self._stream(events[:first], events[first:], answer)
                return
            answer = Response(whole)
        content = answer.content()
        self._begin(
            answer.status, {"content-type": "application/json", "content-length": len(content)} | answer.headers
        )
        self.wfile.write(content)

    def _begin(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def _stream(self, first, rest, answer):
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        self._chunk(event_stream(first))
        if isinstance(answer, Held):
            answer.until()
        if not isinstance(answer, Cut):
            self._chunk(event_stream(rest))
        self.close_connection = isinstance(answer, Cut) and not answer.cleanly  # else the next request could race it
        if getattr(answer, "cleanly", True):
            self._chunk(b"")

    def _chunk(self, content):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(content), content))
        self.wfile.flush()

    def log_message(self, *arguments):
        pass
