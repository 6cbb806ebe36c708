"""The limits on uploads, with a stand-in for the endpoints."""

import asyncio

import httpx
from starlette.requests import Request
from starlette.responses import Response

from unletter.web.guard import Guard


async def slow_echo(scope, receive, send):
    body = await Request(scope, receive).body()
    await asyncio.sleep(0.05)
    await Response(body)(scope, receive, send)


def statuses(*rounds, patience_s=5):
    """Each round's uploads run together. An upload is its pieces, and the pause after each."""

    async def upload(client, pieces, pause):
        async def body():
            for piece in pieces:
                yield piece
                await asyncio.sleep(pause)

        length = {"content-length": str(sum(map(len, pieces)))}
        reply = await client.post("/", content=body(), headers=length)
        assert reply.headers["cache-control"] == "no-store"
        assert reply.status_code != 200 or reply.content == b"".join(pieces)
        return reply.status_code

    async def run():
        transport = httpx.ASGITransport(Guard(slow_echo, 10, 2, patience_s))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return [
                sorted(await asyncio.gather(*(upload(client, *one) for one in uploads)))
                for uploads in rounds
            ]

    return asyncio.run(run())


def test_only_so_many_are_worked_on_at_once():
    assert statuses([([b"a", b"b"], 0)] * 3, [([b"c"], 0)]) == [[200, 200, 503], [200]]


def test_stalled_uploads_hold_bounded_memory_and_then_give_it_back():
    stalled, prompt = ([b"123456789", b"0"], 60), ([b"1234567890"], 0)
    assert statuses([stalled] * 3, [prompt] * 2, patience_s=0.5) == [[408, 408, 503], [200, 200]]
