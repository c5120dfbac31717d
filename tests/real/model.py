"""A model server on loopback. It speaks the four protocols that the harnesses use, and a test gives each reply."""

import json
import sys
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """Text, or a call of a tool."""

    text: str = ""
    tool: str | None = None
    arguments: dict | str | None = None
    namespace: str | None = None
    status: int = 200
    error: dict | None = None
    """The body of a reply whose status is not 200."""
    headers: dict = field(default_factory=dict)
    tokens: int = 100
    """How large the request is said to have been. A large number makes a harness compact its context."""
    id: str = field(default_factory=lambda: f"call_{uuid.uuid4().hex[:16]}")


class Request:
    def __init__(self, body):
        self.body = body
        turns = next((body[name] for name in ("messages", "input", "contents") if name in body), [])
        replies = [number for number, turn in enumerate(turns) if _is_reply(turn)]
        self.text = _words({name: value for name, value in body.items() if name != "tools"})
        self.opening = _words(turns[: replies[0]] if replies else turns)
        """What came before the model's first reply."""
        self.news = _words(turns[replies[-1] + 1 :] if replies else turns)
        """What came after its last one."""


def _is_reply(turn):
    return turn.get("role") in ("assistant", "model") or turn.get("type", "").endswith("_call")


def _words(value):
    if isinstance(value, dict | list):
        return "\n".join(filter(None, map(_words, value.values() if isinstance(value, dict) else value)))
    return value if isinstance(value, str) else ""


def _named_events(*events):
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events)


def _data_events(*events):
    return "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in events)


def _anthropic(reply, streams):
    usage = {"input_tokens": reply.tokens, "output_tokens": 1}
    head = {"id": reply.id, "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    if not streams:
        return head | {"content": [{"type": "text", "text": reply.text}], "stop_reason": "end_turn"}
    if reply.tool:
        empty = {"type": "tool_use", "id": reply.id, "name": reply.tool, "input": {}}
        filling = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        empty, filling = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    return _named_events(
        ("message_start", {"message": head | {"content": []}}),
        ("content_block_start", {"index": 0, "content_block": empty}),
        ("content_block_delta", {"index": 0, "delta": filling}),
        ("content_block_stop", {"index": 0}),
        (
            "message_delta",
            {"delta": {"stop_reason": "tool_use" if reply.tool else "end_turn"}, "usage": usage},
        ),
        ("message_stop", {}),
    )


def _openai_responses(reply, streams):
    item = {"call_id": reply.id, "name": reply.tool}
    if reply.tool is None:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": reply.text}],
        }
    elif reply.tool == "tool_search":
        item |= {"type": "tool_search_call", "execution": "client", "arguments": reply.arguments}
    elif isinstance(reply.arguments, str):
        item |= {"type": "custom_tool_call", "input": reply.arguments}
    else:
        item |= {
            "type": "function_call",
            "arguments": json.dumps(reply.arguments),
            "namespace": reply.namespace,
        }
    usage = {"input_tokens": reply.tokens, "output_tokens": 1, "total_tokens": reply.tokens + 1}
    return _named_events(
        ("response.created", {"response": {"id": reply.id}}),
        ("response.output_item.done", {"output_index": 0, "item": item}),
        ("response.completed", {"response": {"id": reply.id, "usage": usage}}),
    )


def _openai_chat(reply, streams):
    message = {"role": "assistant", "content": reply.text or None}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        message["tool_calls"] = [{"index": 0, "id": reply.id, "type": "function", "function": function}]
    choice = {"index": 0, "finish_reason": "tool_calls" if reply.tool else "stop"}
    whole = {
        "id": reply.id,
        "object": "chat.completion.chunk" if streams else "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [choice | {"delta" if streams else "message": message}],
        "usage": {"prompt_tokens": reply.tokens, "completion_tokens": 1, "total_tokens": reply.tokens + 1},
    }
    return _data_events(whole, "[DONE]") if streams else whole


def _gemini(reply, streams):
    part = (
        {"functionCall": {"name": reply.tool, "args": reply.arguments}}
        if reply.tool
        else {"text": reply.text}
    )
    whole = {
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {
            "promptTokenCount": reply.tokens,
            "candidatesTokenCount": 1,
            "totalTokenCount": reply.tokens + 1,
        },
    }
    return _data_events(whole) if streams else whole


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _openai_responses,
    "/chat/": _openai_chat,
    "/models/": _gemini,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path:
            answer = {"input_tokens": 100, "totalTokens": 100}
        else:
            protocol = next(each for part, each in _PROTOCOLS.items() if part in self.path)
            reply = self.server.reply_to(Request(body))
            if reply.status != 200:
                return self._send(reply.status, reply.error or {}, reply.headers)
            answer = protocol(reply, body.get("stream") or "stream" in self.path)
        self._send(200, answer, {})

    def _send(self, status, answer, headers):
        is_stream = isinstance(answer, str)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.end_headers()
        self.wfile.write((answer if is_stream else json.dumps(answer)).encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, reply_to):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply_to = reply_to
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a harness that was killed has hung up
            super().handle_error(request, client_address)
