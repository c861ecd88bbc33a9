"""Stands in for the hosted providers on loopback, so that examples which name one run unchanged."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "output_tokens": 10}


def messages_reply(text):
    return {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": USAGE}


def responses_reply(text):
    message = {"type": "message", "content": [{"type": "output_text", "text": text}]}
    return {"object": "response", "status": "completed", "output": [message], "usage": USAGE}


class Handler(BaseHTTPRequestHandler):
    server: "ScriptedModel"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls += 1
        reply = messages_reply if self.path.endswith("/messages") else responses_reply
        body = json.dumps(reply(self.server.text)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """Gives the same text to every call."""

    def __init__(self, text):
        super().__init__(("127.0.0.1", 0), Handler)
        self.text = text
        self.calls = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def environment(self):
        url = f"http://127.0.0.1:{self.server_port}"
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "not-a-real-key",
            "OPENAI_BASE_URL": f"{url}/v1",
            "OPENAI_API_KEY": "not-a-real-key",
        }

    def close(self):
        self.shutdown()
        self.server_close()
