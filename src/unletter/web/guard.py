"""What every request must pass before its body is read, and what every reply carries."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}


class Guard:
    def __init__(self, max_bytes: int, max_at_once: int):
        self._max_bytes, self._free = max_bytes, max_at_once

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        host = request.headers.get("host", "")
        # A site can point its own name at 127.0.0.1; its requests then still carry that name.
        if host.partition(":")[0] not in LOOPBACK_NAMES:
            return 403, "this server answers to 127.0.0.1 and localhost only"
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "requests from other sites' pages are refused"
        if request.method != "POST":
            return None
        if "content-length" not in request.headers or "transfer-encoding" in request.headers:
            return 411, "an upload must state its length"
        if int(request.headers["content-length"]) > self._max_bytes:
            return 413, f"the upload is larger than the limit of {self._max_bytes // 2**20} MB"
        return None if self._free else (503, "the server is busy; try again")

    async def __call__(
        self, request: Request, handle: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        if refusal := self._refusal(request):
            return JSONResponse({"detail": refusal[1]}, refusal[0], HEADERS)
        is_upload = request.method == "POST"
        self._free -= is_upload
        try:
            response = await handle(request)
        finally:
            self._free += is_upload
        response.headers.update(HEADERS)
        return response
