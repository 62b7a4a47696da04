import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    """``GET /ARM`` gives the arm's number, once the server's `refusals` are used up."""

    protocol_version = "HTTP/1.1"  # so that clients keep their connections

    def do_GET(self):
        self.server.calls.append(body := self.path[1:].encode())
        status, headers = (self.server.refusals or [(200, {})]).pop(0)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.calls, server.refusals = [], []
        server.handle_error = lambda *args: None  # clients hang up
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
