"""Who may see the page: the holder of the token, from the page itself."""

import secrets
from typing import NamedTuple

from flask import Response, request

_REFUSAL = (
    "This page is private. Open the address that “skpure serve” printed when it was "
    "last started."
)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; img-src data:; "
    "style-src 'self' 'unsafe-inline'; connect-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard(NamedTuple):
    """The token comes in the first address, and from then on in a cookie."""

    token: str
    port: int

    def refuse_strangers(self) -> Response | None:
        """Run before every request."""
        host = request.headers.get("Host")
        is_own = (
            host in (f"127.0.0.1:{self.port}", f"localhost:{self.port}")
            and request.headers.get("Origin", f"http://{host}") == f"http://{host}"
        )
        # A browser also sends the cookie for pages on this machine's other ports.
        site = request.headers.get("Sec-Fetch-Site", "none")
        has_cookie = site in ("none", "same-origin") and self._is_token(
            request.cookies.get(self._cookie, "")
        )
        if is_own and (has_cookie or self._came_with_token()):
            return None
        return Response(_REFUSAL, 403, mimetype="text/plain")

    def seal(self, response: Response) -> Response:
        """Run after every request."""
        if response.status_code != 403 and self._came_with_token():
            response.set_cookie(
                self._cookie, self.token, httponly=True, samesite="Strict"
            )
        response.headers.update(_HEADERS)
        return response

    @property
    def _cookie(self) -> str:
        return f"skpure-{self.port}"

    def _came_with_token(self) -> bool:
        return self._is_token(request.args.get("token", ""))

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self.token.encode())
