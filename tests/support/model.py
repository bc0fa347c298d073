"""A scripted model: OpenAI-style streaming replies on loopback. It is the only thing that the tests fake."""

import contextlib
import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    status: int = 200
    input_tokens: int = 100
    output_tokens: int = 10

    def __add__(self, other):
        """Sibling tool calls in one response."""
        return Reply(self.text + other.text, self.calls + other.calls)


def say(text="Done.", **usage):
    return Reply(text, **usage)


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def bash(command):
    return call("bash", command=command)


def read(path, **options):
    return call("read", path=str(path), **options)


def write(path, content="mine\n"):
    return call("write", path=str(path), content=content)


def edit(path, old, new):
    return call("edit", path=str(path), edits=[{"oldText": old, "newText": new}])


def codemode(code):
    return call("codemode", code=code)


def meanwhile(action, reply):
    """Something happens while the model works on `reply`."""

    def step(_request):
        action()
        return reply

    return step


def fail(message="scripted failure", status=400):
    return Reply(message, status=status)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def notes_in(messages):
    texts = [text_of(message) for message in messages if message["role"] == "user"]
    return [note for text in texts for note in re.findall(r"<pi-note>\n(.*?)\n</pi-note>", text, re.S)]


class Request:
    """One request as the model received it."""

    def __init__(self, body):
        self.received = time.perf_counter()
        self.body = body
        self.messages = body["messages"]

    @property
    def system(self):
        return "\n".join(text_of(m) for m in self.messages if m["role"] in ("system", "developer"))

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def new_messages(self):
        """What came after the model's own last message."""
        return list(itertools.takewhile(lambda m: m["role"] != "assistant", reversed(self.messages)))[::-1]

    @property
    def user_text(self):
        return "\n".join(text_of(m) for m in self.new_messages if m["role"] == "user")

    @property
    def results(self):
        return [text_of(m) for m in self.new_messages if m["role"] == "tool"]

    @property
    def notes(self):
        return notes_in(self.messages)

    @property
    def new_notes(self):
        """The notes since the model last spoke, apart from the clock."""
        return [note for note in notes_in(self.new_messages) if not note.startswith("Current Time:")]


class Model:
    """Answers from `script` in order, then with `default`. A step is a Reply, or a function of the Request."""

    def __init__(self):
        self.script = []
        self.default = say()
        self.requests = []
        self._lock = threading.Lock()
        self._call_ids = itertools.count()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                reply = model._answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                failed = reply.status != 200
                body = json.dumps({"error": {"message": reply.text}}) if failed else model._stream(reply)
                with contextlib.suppress(ConnectionError):
                    self.send_response(reply.status)
                    self.send_header("Content-Type", "application/json" if failed else "text/event-stream")
                    self.end_headers()
                    self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _answer(self, body):
        request = Request(body)
        with self._lock:
            self.requests.append(request)
            step = self.script.pop(0) if self.script else self.default
        return step(request) if callable(step) else step

    def _stream(self, reply):
        delta = {"role": "assistant", "content": reply.text}
        if reply.calls:
            delta["tool_calls"] = [
                {
                    "index": index,
                    "id": f"call_{next(self._call_ids)}",
                    "type": "function",
                    "function": {"name": tool, "arguments": json.dumps(arguments)},
                }
                for index, (tool, arguments) in enumerate(reply.calls)
            ]
        chunks = [
            {"choices": [{"index": 0, "delta": delta}]},
            {
                "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}],
                "usage": {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens},
            },
        ]
        return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks) + "data: [DONE]\n\n"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
