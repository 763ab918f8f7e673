"""Serves the page. All that shows a person needs the token, even on loopback, which other users share.

The token travels in a header that only the page's own script can set. So another site cannot borrow it, as
it could a cookie, and rebinding a DNS name to this address gains nothing.
"""

from __future__ import annotations

import ipaddress
import logging
import secrets
import socket
import threading
from pathlib import Path

import flask
import psutil
from waitress.server import create_server

from irispole.core.errors import UsageError
from irispole.operate.monitor.state import State
from irispole.operate.page import render

_TOKEN_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"  # none that is mistaken for another when typed
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def new_token() -> str:
    """79 bits."""
    return "-".join("".join(secrets.choice(_TOKEN_LETTERS) for _ in range(4)) for _ in range(4))


def listen(host: str, port: int, option: str = "--listen") -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot listen on {host}, port {port}: {error}; choose another {option}") from None


def on_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def links(listener: socket.socket, token: str) -> list[str]:
    """A browser never sends what follows the #, so the token reaches no proxy's log."""
    host, port = listener.getsockname()[:2]
    hosts = [host]
    if ipaddress.ip_address(host).is_unspecified:
        own = (address for addresses in psutil.net_if_addrs().values() for address in addresses)
        hosts = [each.address for each in own if each.family == listener.family and "%" not in each.address]
    return [f"http://{f'[{host}]' if ':' in host else host}:{port}/#{token}" for host in hosts]


def application(state: State, token: str) -> flask.Flask:
    app, page = flask.Flask(__name__, static_folder=None), render(Path(__file__).with_name("monitor.html"))

    @app.before_request
    def check_token() -> None:
        given = flask.request.headers.get("Authorization", "")
        if flask.request.path != "/" and not secrets.compare_digest(
            given.encode(), f"Bearer {token}".encode()
        ):
            flask.abort(403)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    @app.post("/reset")
    def reset() -> tuple[str, int]:
        state.reset()
        return "", 204

    app.add_url_rule("/", "page", lambda: page)
    app.add_url_rule("/state", "state", state.as_json)
    return app


def serve(listener: socket.socket, app: flask.Flask) -> None:
    """In the background, until the process ends."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a second browser is no cause for alarm
    server = create_server(
        app,
        sockets=[listener],
        clear_untrusted_proxy_headers=True,
        threads=3,
        connection_limit=64,
        channel_timeout=15,
        cleanup_interval=5,
        recv_bytes=2**10,  # bounds the answers that can queue for a browser that has stopped reading
        max_request_header_size=2**14,
        max_request_body_size=2**10,
        # Past this, waitress would move what a stalled browser has not read, eyes and all, to a file.
        outbuf_overflow=2**30,
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
