"""Serves the console from a child of the receiver, so that no photo and no search can delay a delivery."""

from __future__ import annotations

import io
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from multiprocessing.connection import wait
from pathlib import Path
from typing import IO, Any

import flask
import jinja2
from flask.typing import ResponseReturnValue
from waitress.server import create_server
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from irispole.core.errors import IrispoleError
from irispole.operate import page
from irispole.operate.monitor.server import listen, on_loopback
from irispole.runtime.health import Health
from irispole.runtime.process import Daemon
from irispole_site.console import login, staff, watch, wording
from irispole_site.console.context import Console
from irispole_site.console.sessions import Sessions
from irispole_site.console.walks import Walks
from irispole_site.desk import Desk
from irispole_site.enrolment import Enroller
from irispole_site.examiner import Examiner
from irispole_site.roster import name_eyes
from irispole_site.site import Site

_MOST_UPLOAD_MB = 48
_MOST_CONNECTIONS = 32
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
log = logging.getLogger(__name__)


class _Request(flask.Request):
    def _get_file_stream(self, *_: Any, **__: Any) -> IO[bytes]:
        """Werkzeug would put a large photo in a file."""
        return io.BytesIO()


def open_console(site: Site, examiner: Examiner, false_accept_rate: float, desk: Desk) -> Console:
    enroller = Enroller(site.people(examiner.encoder), site.log, false_accept_rate)
    return Console(site, examiner, enroller, Sessions(site), Walks(desk, examiner))


def application(console: Console) -> flask.Flask:
    app = flask.Flask(__name__)
    app.request_class, app.extensions["console"] = _Request, console
    app.config["MAX_CONTENT_LENGTH"] = _MOST_UPLOAD_MB * 10**6
    app.jinja_options = {"undefined": jinja2.StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(wording=wording, name_eyes=name_eyes, eye_name=page.eye_name)
    app.add_template_filter("{:,}".format, "grouped")
    shared_style = Path(page.__file__).with_suffix(".css")
    app.add_url_rule("/page.css", "shared_style", lambda: flask.send_file(shared_style))
    for part in (login, watch, staff):
        app.register_blueprint(part.pages)
    app.register_error_handler(HTTPException, _explain)
    app.register_error_handler(IrispoleError, _explain)

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    return app


def _explain(error: Exception) -> ResponseReturnValue:
    if isinstance(error, RequestEntityTooLarge):
        problem = f"That is over {_MOST_UPLOAD_MB} MB. Go back, and send fewer photos at once."
    else:
        problem = getattr(error, "description", None) or wording.sentence(str(error))
    status = getattr(error, "code", None) or HTTPStatus.SERVICE_UNAVAILABLE
    return flask.render_template("problem.html", text=problem), status


def serve(listener: socket.socket, console: Console, stop: threading.Event) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a second browser is no cause for alarm
    most_bytes = 2 * _MOST_UPLOAD_MB * 10**6  # up to here, a request that is too large gets our own words
    server = create_server(
        application(console),
        sockets=[listener],
        clear_untrusted_proxy_headers=True,
        threads=6,
        connection_limit=_MOST_CONNECTIONS,
        channel_timeout=30,
        cleanup_interval=5,
        recv_bytes=2**16,
        max_request_body_size=most_bytes,
        # Past these, waitress would move requests and answers, eyes and all, to files.
        inbuf_overflow=2 * most_bytes,
        outbuf_overflow=2 * most_bytes,
    )
    threading.Thread(target=server.run, name="http", daemon=True).start()
    console.walks.collect(stop)


@contextmanager
def forked(address: tuple[str, int], open_: Callable[[], Console], stop: threading.Event) -> Iterator[None]:
    """Enter it before any thread starts or any store is open. If the console fails, it sets `stop`."""

    def main(_: Health, ended: threading.Event) -> None:
        serve(listener, open_(), ended)

    def supervise() -> None:
        while child.running and not stop.is_set():
            wait([child.reports], 0.2)
            child.read_reports()
        stop.set()

    listener = listen(*address, option="--console")
    if not on_loopback(listener):
        log.warning("the console is not encrypted; on a network, put it behind a proxy that speaks TLS")
    host, port = listener.getsockname()[:2]
    log.info("the console is at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    child = Daemon("console", main, orphaned=lambda: None)
    listener.close()
    supervisor = threading.Thread(target=supervise, name="console", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()
        failure = child.failure
        child.kill()
    if failure:
        raise IrispoleError(failure)
