"""Listen on the loopback address until interrupted."""

import secrets
import signal
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import waitress

from skpure.web.app import MAX_REQUEST_BYTES, create_app
from skpure.web.guard import Guard
from skpure.web.jobs import Jobs

_LOOPBACK = "127.0.0.1"


def serve(folder: Path, port: int, announce: Callable[[str], None]) -> None:
    """Serve a folder's campaigns. `announce` gets the address, with its token."""
    tempfile.tempdir = str(folder)  # large uploads and workbooks pass through files
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with socket.create_server((_LOOPBACK, port)) as listener, Jobs() as jobs:
        guard = Guard(secrets.token_urlsafe(32), listener.getsockname()[1])
        server = waitress.create_server(
            create_app(folder, guard, jobs),
            sockets=[listener],
            threads=8,
            max_request_body_size=2 * MAX_REQUEST_BYTES,  # the app refuses more kindly
        )
        announce(f"http://{_LOOPBACK}:{guard.port}/?token={guard.token}")
        server.run()
