"""One POST to the site's program, on a thread of its own, so that a slow answer holds up no other eye."""

from __future__ import annotations

import http.client
import ipaddress
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from urllib.parse import urlsplit

from irispole.core import clock
from irispole.core.errors import UsageError

PATIENCE_S = 30.0


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname or "", parts.port
    except ValueError as error:
        raise UsageError(f"--post {url}: {error}") from None
    local = host == "localhost"
    with suppress(ValueError):
        local = ipaddress.ip_address(host).is_loopback
    if not (host and (parts.scheme == "https" or (parts.scheme == "http" and local))):
        raise UsageError("--post carries irises, so it must be https://, or http:// to this machine")


class Post:
    """No proxy and no redirect: the irises go to that address alone."""

    def __init__(self, url: str, content: bytes, on_end: Callable[[], None]) -> None:
        self.ended = False
        self.problem: str | None = None
        self._url, self._started_s = urlsplit(url), clock.now_s()
        kind = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        self._connection = kind(str(self._url.hostname), self._url.port, timeout=PATIENCE_S)
        threading.Thread(target=self._send, args=[content, on_end], name="post", daemon=True).start()

    def hang_up_if_overdue(self) -> None:
        """The socket's own timeout starts again with each byte, so an answer that drips would never end."""
        if clock.now_s() - self._started_s > PATIENCE_S and (link := self._connection.sock):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _send(self, content: bytes, on_end: Callable[[], None]) -> None:
        url = self._url
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        try:
            with closing(self._connection) as connection:
                connection.request("POST", target, content, {"Content-Type": "application/json"})
                status = connection.getresponse().status
            if status // 100 != 2:
                self.problem = f"{url.hostname} answered a post with status {status}"
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            self.problem = f"cannot post to {url.hostname}: {error}"
        self.ended = True
        on_end()
