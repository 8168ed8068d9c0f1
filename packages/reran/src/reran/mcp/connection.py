"""Passing messages between an MCP client and a server, on the SDK's stdio transports.

There is no session of our own in between: ids, versions and capabilities are those of the two ends.
"""

import contextlib
import os
import signal
import sys
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from typing import NoReturn

import anyio
from anyio.to_thread import run_sync
from mcp import types
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from reran.mcp.tools import SHOW, Json, Tools

Incoming = AsyncIterable[SessionMessage | Exception]
Send = Callable[[SessionMessage], Awaitable[None]]

# After the server has gone, requests that are on their way still get their error.
_LINGER_S = 1.0
# After the client has closed its end, it may still read the answers that it is owed.
_DRAIN_S = 10.0
_LAST_WRITE_S = 0.2
_POLL_S = 0.02
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)


def serve(argv: Sequence[str]) -> NoReturn:
    sys.exit(anyio.run(_serve, argv))


async def _serve(argv: Sequence[str]) -> int:
    server = StdioServerParameters(command=argv[0], args=list(argv[1:]), env=dict(os.environ))
    async with stdio_server() as (from_client, to_client), to_client:
        proxy = _Proxy(argv[0], to_client.send)
        try:
            async with stdio_client(server) as (from_server, to_server):
                await proxy.run(from_client, from_server, to_server.send)
        except OSError as error:
            await proxy.lose_server(f"could not be started ({error.strerror}); check its name and PATH")
            with anyio.move_on_after(_LINGER_S):
                await proxy.pass_requests(from_client, None)
        if not proxy.has_client_left:
            # The SDK reads stdin in a thread that can't be cancelled.
            await anyio.sleep(_LAST_WRITE_S)
            os._exit(proxy.exit_status)
    return proxy.exit_status


class _Proxy:
    def __init__(self, name: str, to_client: Send) -> None:
        self.exit_status = 0
        self._name, self._to_client = name, to_client
        self._tools = Tools(os.getcwd())
        self._pending: dict[int | str, types.JSONRPCRequest] = {}
        self._loss = ""
        self.has_client_left = False

    async def run(self, from_client: Incoming, from_server: Incoming, to_server: Send) -> None:
        async def client_side() -> None:
            await self.pass_requests(from_client, to_server)
            with anyio.move_on_after(_DRAIN_S):
                while self._pending:
                    await anyio.sleep(_POLL_S)

        async def server_side() -> None:
            await self._pass_answers(from_server)
            await self.lose_server("has exited")
            await anyio.sleep(_LINGER_S)

        async def signals() -> None:
            with anyio.open_signal_receiver(signal.SIGHUP, signal.SIGINT, signal.SIGTERM) as received:
                self.exit_status = 128 + await anext(received)

        async def until(ending: Callable[[], Awaitable[None]]) -> None:
            await ending()
            group.cancel_scope.cancel()

        async with anyio.create_task_group() as group:
            for ending in (signals, client_side, server_side):
                group.start_soon(until, ending)

    async def pass_requests(self, from_client: Incoming, to_server: Send | None) -> None:
        async for item in from_client:
            if isinstance(item, Exception):
                continue  # The transport has answered it.
            match item.message:
                case types.JSONRPCRequest(id=request_id) if self._loss:
                    await self._fail(request_id)
                    continue
                case types.JSONRPCRequest(method="tools/call", params={"name": name}) as request if (
                    name == SHOW and not self._tools.is_standing_aside
                ):
                    await self._show(request.id, request.params or {})
                    continue
                case types.JSONRPCRequest() as request:
                    self._pending[request.id] = request
                case types.JSONRPCNotification(
                    method="notifications/cancelled", params={"requestId": int() | str() as gone}
                ):
                    # One that comes after the answer says nothing: some clients send it after every call.
                    self._pending.pop(gone, None)
            if to_server:
                with contextlib.suppress(*_CLOSED):
                    await to_server(item)
        self.has_client_left = True

    async def lose_server(self, what: str) -> None:
        self._loss = f"reran: the MCP server {self._name} {what}"
        if self._pending or not self.has_client_left:
            self.exit_status = 1
            print(self._loss, file=sys.stderr, flush=True)
        for request_id in list(self._pending):
            await self._fail(request_id)

    async def _pass_answers(self, from_server: Incoming) -> None:
        with contextlib.suppress(*_CLOSED):
            async for item in from_server:
                if isinstance(item, Exception):
                    continue  # The transport has logged it.
                message = item.message
                is_answer = isinstance(message, types.JSONRPCResponse | types.JSONRPCError)
                request = self._pending.get(getattr(message, "id", "")) if is_answer else None
                if request and isinstance(message, types.JSONRPCResponse):
                    message.result = await self._changed(request, message.result)
                await self._to_client(item)
                if request and self._pending.get(request.id) is request:
                    del self._pending[request.id]
                elif request:
                    self._tools.cancelled(request.id)

    async def _changed(self, request: types.JSONRPCRequest, result: Json) -> Json:
        if request.method == "tools/call":
            return await run_sync(self._tools.answered, request.id, request.params or {}, result)
        return self._tools.listed(result) if request.method == "tools/list" else result

    async def _show(self, request_id: int | str, params: Json) -> None:
        result = self._tools.show(params.get("arguments"))
        # Versions of the protocol that name themselves in each request also name each result's type.
        if _VERSION_KEY in (params.get("_meta") or {}):
            result["resultType"] = "complete"
        await self._to_client(
            SessionMessage(types.JSONRPCResponse(jsonrpc="2.0", id=request_id, result=result))
        )

    async def _fail(self, request_id: int | str) -> None:
        error = types.ErrorData(code=types.CONNECTION_CLOSED, message=self._loss)
        await self._to_client(SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)))
        self._pending.pop(request_id, None)
