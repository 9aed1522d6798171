"""A stand-in for an OpenAI-compatible server, on loopback. It labels by key words, and fails on demand."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STANCES = {"should": "Support", "never": "Against"}


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return 200, {
        "model": "/home/someone/models/mock-2",
        "choices": [choice],
        "usage": {"prompt_tokens": 70, "completion_tokens": 7},
    }


def error(status, message):
    return status, {"error": {"message": message}}


def text_of(request):
    return json.loads(request["messages"][-1]["content"])


def schema_of(request):
    return request["response_format"]["json_schema"]["schema"]


def by_key_words(request):
    """A sentence with "should" or "never" is a claim. One with "study" is evidence for the sentence before it."""
    data, wanted = text_of(request), schema_of(request)["properties"]
    texts = {sentence["number"]: sentence["text"] for sentence in data["sentences"]}
    stances = {n: stance for n in data["asked"] for word, stance in STANCES.items() if word in texts[n]}
    if "claims" in wanted:
        claims = [
            {"sentence": n, "stance": stance}
            | {"evidence": [{"sentence": n + 1, "type": "Research"}] * ("study" in texts.get(n + 1, ""))}
            for n, stance in stances.items()
        ]
        return completion(json.dumps({"claims": claims, "side": next(iter(stances.values()), "Neither")}))
    if "claim" in data:
        stances = {n: "Research" for n in data["asked"] if "study" in texts[n] and n == data["claim"]["number"] + 1}
    return completion(json.dumps({n: stances.get(int(n), labels["enum"][-1]) for n, labels in wanted.items()}))


class Mock:
    def __init__(self):
        self.answer, self.requests, self.keys, self.url = by_key_words, [], set(), ""


@contextmanager
def serving():
    mock = Mock()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            mock.requests.append(request)
            mock.keys.add(self.headers["Authorization"])
            status, body = mock.answer(request) if self.path == "/v1/chat/completions" else error(404, "Not found")
            content = json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Retry-After-Ms": 1}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            with suppress(ConnectionError):  # The client may have given up.
                self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
