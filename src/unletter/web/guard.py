"""What every request must pass before it is worked on, and what every reply carries."""

import asyncio
from collections import deque

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
}
BUSY = 503, "the server is busy; try again"
Refusal = tuple[int, str]


class Guard:
    """An upload takes one of the places only when all of it has come. Until then it holds just the
    bytes that it has sent, so one that stalls keeps nobody waiting.
    """

    def __init__(self, app: ASGIApp, max_bytes: int, max_at_once: int, patience_s: float):
        self._app, self._max_bytes, self._patience_s = app, max_bytes, patience_s
        self._free_places, self._free_bytes = max_at_once, max_at_once * max_bytes

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # A site can point its own name at 127.0.0.1; its requests then still carry that name.
        if host.partition(":")[0] not in LOOPBACK_NAMES:
            return 403, "this server answers to 127.0.0.1 and localhost only"
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "requests from other sites' pages are refused"
        if scope["method"] != "POST":
            return None
        if "content-length" not in headers or "transfer-encoding" in headers:
            return 411, "an upload must state its length"
        if int(headers["content-length"]) > self._max_bytes:
            return 413, f"the upload is larger than the limit of {self._max_bytes // 2**20} MB"
        return None

    async def _upload(self, scope: Scope, receive: Receive, send: Send) -> Refusal | None:
        messages, held = deque[Message](), 0

        async def again() -> Message:
            return messages.popleft() if messages else await receive()

        try:
            while not messages or messages[-1].get("more_body"):
                try:
                    messages.append(await asyncio.wait_for(receive(), self._patience_s))
                except TimeoutError:
                    return 408, f"the upload stalled for {self._patience_s:g} seconds"
                if (size := len(messages[-1].get("body", b""))) > self._free_bytes:
                    return BUSY
                self._free_bytes, held = self._free_bytes - size, held + size
            if not self._free_places:
                return BUSY
            self._free_places -= 1
            try:
                await self._app(scope, again, send)
            finally:
                self._free_places += 1
        finally:
            self._free_bytes += held
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def reply(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if not (refusal := self._refusal(scope)):
            handle = self._upload if scope["method"] == "POST" else self._app
            refusal = await handle(scope, receive, reply)
        if refusal:
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, reply)
        return None
