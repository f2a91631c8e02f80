"""A webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class Webhook(list):
    """The messages that it has accepted. It first answers with each status in `refusals`."""

    def __init__(self):
        self.refusals, self.requests, self.address = [], [], None

    @contextmanager
    def serving(self):
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if not webhook.refusals:
                    webhook.append(message)
                self.answer(webhook.refusals.pop(0) if webhook.refusals else 204)

            def do_GET(self):
                self.answer(200)

            def answer(self, status):
                webhook.requests.append(self.command)
                self.send_response(status)
                self.send_header("Location", "/login")
                self.send_header("Retry-After", "0")
                self.end_headers()

        with HTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            self.address = f"http://127.0.0.1:{server.server_port}/secret"
            try:
                yield self
            finally:
                server.shutdown()
