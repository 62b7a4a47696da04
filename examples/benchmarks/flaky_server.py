"""A local stand-in for a paid service: slow, rate-limited and prone to hang up.

``GET /ARM`` gives a noisy reward. The tests and paid_calls.py both use it.
"""

import asyncio
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler

import numpy as np

HOST = "127.0.0.1"


class Service(socketserver.ThreadingTCPServer):
    """Keeps the bill: each reward that it worked out, and the most at one time."""

    request_queue_size = 256

    def __init__(self, means, latency, p_refuse, p_drop):
        super().__init__((HOST, 0), Handler)
        self.port = self.server_address[1]
        self.means, self.latency = means, latency
        self.chances = [p_refuse, p_drop, 1 - p_refuse - p_drop]
        self.rng, self.lock = np.random.default_rng(0), threading.Lock()
        self.fates = {"refused": 0, "dropped": 0, "served": 0}
        self.n_busy = self.most_busy = 0


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server
        with service.lock:
            fate = str(service.rng.choice(list(service.fates), p=service.chances))
            reward = service.rng.normal(service.means[int(self.path[1:])])
            service.fates[fate] += 1
            service.n_busy += 1
            service.most_busy = max(service.most_busy, service.n_busy)
        if fate != "refused":
            time.sleep(service.latency)
        with service.lock:
            service.n_busy -= 1
        if fate != "dropped":
            with suppress(ConnectionError):  # the client may have been killed
                self.send_response(200 if fate == "served" else 429)
                self.end_headers()
                self.wfile.write(str(reward).encode())

    def log_message(self, *args):
        pass


@contextmanager
def serve(means, latency, p_refuse=0.0, p_drop=0.0):
    with Service(means, latency, p_refuse, p_drop) as service:
        threading.Thread(target=service.serve_forever, args=[0.01]).start()
        try:
            yield service
        finally:
            service.shutdown()


def fetch(port, arm):
    connection = HTTPConnection(HOST, port, timeout=60)
    try:
        connection.request("GET", f"/{arm}")
        with connection.getresponse() as response:
            if response.status != 200:
                raise ConnectionError(f"HTTP {response.status}")
            return float(response.read())
    finally:
        connection.close()


async def fetch_async(port, arm):
    reader, writer = await asyncio.open_connection(HOST, port)
    try:
        writer.write(f"GET /{arm} HTTP/1.0\r\n\r\n".encode())
        head, _, body = (await reader.read()).decode().partition("\r\n\r\n")
    finally:
        writer.close()
    if not head.startswith("HTTP/1.0 200"):
        raise ConnectionError(head.partition("\r")[0] or "The server hung up.")
    return float(body)
