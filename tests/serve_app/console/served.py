"""An in-process site behind real HTTP, on a line that a test can break."""

import asyncio
import socket
import threading
from contextlib import ExitStack

import uvicorn
from starlette.responses import PlainTextResponse

from crosscam.access.roles import User
from crosscam.client.client import Client
from tests.waiting import wait_until


class Line:
    """What lies between the browser and the application. Set its fields to make trouble.

    Attributes:
        away: Answer as a proxy may while the site behind it is down.
        hold: A function of (method, path). Requests for which it is true wait until it is not.
        lose: The same, for requests that are carried out, and whose reply is then cut short.
        held: The (method, path) of each request that has had to wait.
        done: The same, of each that the application has answered.
    """

    def __init__(self, app):
        self.app = app
        self.held, self.done = [], []
        self.mend()

    def mend(self):
        self.away = False
        self.hold = self.lose = lambda method, path: False

    def lose_one(self, method, ending):
        """Lose the reply to the next such request."""
        left = [True]
        self.lose = lambda m, path: m == method and path.endswith(ending) and left and left.pop()

    def hold_all(self, method, ending):
        self.hold = lambda m, path: m == method and path.endswith(ending)

    def count(self, method, ending):
        return sum(m == method and path.endswith(ending) for m, path in self.done)

    async def __call__(self, scope, receive, send):
        request = scope["method"], scope["path"]
        if self.hold(*request):
            receive = await _with_body_read(receive)
            self.held.append(request)
            while self.hold(*request):
                await asyncio.sleep(0.005)
        if self.away:
            return await PlainTextResponse("Path not found.", 404)(scope, receive, send)
        lost = self.lose(*request)

        async def pass_on(message):
            if message["type"] == "http.response.start":
                self.done.append(request)
                if lost:
                    message = {**message, "status": 200, "headers": [(b"content-length", b"1")]}
                await send(message)
            elif not lost:
                await send(message)

        await self.app(scope, receive, pass_on)


async def _with_body_read(receive):
    """A request that has arrived is carried out even if its sender hangs up meanwhile."""
    messages = [await receive()]
    while messages[-1].get("more_body"):
        messages.append(await receive())

    async def again():
        return messages.pop(0) if messages else await receive()

    return again


class Served(ExitStack):
    """A `LocalSite` at `url`. It has that site's attributes too: `admin`, `truth`, `cameras`..."""

    def __init__(self, local):
        super().__init__()
        self.local = local
        self.line = Line(local.http.app)
        listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(self.line, lifespan="off", log_config=None, log_level="critical")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        self.callback(thread.join)
        self.callback(setattr, server, "should_exit", True)
        self.callback(self.line.mend)
        wait_until(lambda: server.started, every_s=0.005)

    def __getattr__(self, name):
        return getattr(self.local, name)

    def add_user(self, name, role="operator", cameras=None):
        """Add a user, and return their token."""
        return self.admin.add_user(User(name=name, role=role, cameras=cameras)).token

    def link(self, token=None):
        """Return an address that signs in with a token, by default the admin's."""
        return Client(self.url, token or self.token, http=self.http).console_link()
