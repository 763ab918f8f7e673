"""The site's end of every pole's connection: a CURVE server that admits trusted keys alone."""

from __future__ import annotations

import logging
import time
from typing import NamedTuple

import psutil
import zmq
from zmq.auth.thread import ThreadAuthenticator

from irispole.core.errors import IrispoleError, UsageError
from irispole.protocol import wire
from irispole_site.keyring import Keyring

_MOST_GROWTH_BYTES = 512 * 2**20
_HANDSHAKE_MS = 5000
_DEAD_PEER_S = 60
_BIND_ATTEMPTS, _BIND_PAUSE_S = 10, 0.2
log = logging.getLogger(__name__)


class Incoming(NamedTuple):
    connection: bytes
    key: str  # the pole's, in Z85
    data: bytes


class Listener:
    def __init__(self, address: str, keyring: Keyring) -> None:
        self._address, self._keyring, self._process = address, keyring, psutil.Process()
        self._listen()
        self._usual_bytes = self._process.memory_info().rss

    def receive(self, timeout_ms: int) -> Incoming | None:
        if not self._socket.poll(timeout_ms):
            return None
        connection, frame = self._socket.recv(), self._socket.recv(copy=False)
        if frame.more:
            while self._socket.recv(copy=False).more:
                pass
            raise wire.WireError("more than one part")
        return Incoming(connection, str(frame.get("User-Id")), frame.bytes)

    def send(self, connection: bytes, message: wire.Message) -> bool:
        """False if the pole has gone. A message to one that is not reading is dropped."""
        try:
            self._socket.send_multipart([connection, wire.encode(message)], zmq.NOBLOCK)
        except zmq.ZMQError as error:
            return error.errno == zmq.EAGAIN
        return True

    def contain_flood(self, gallery_bytes: float) -> bool:
        """ZeroMQ holds a multipart message until its last part, and no option limits how many there are."""
        most_bytes = self._usual_bytes + gallery_bytes + _MOST_GROWTH_BYTES
        if self._process.memory_info().rss <= most_bytes:
            return False
        log.error("a trusted pole is flooding the receiver; dropping every connection")
        self.close()
        if self._process.memory_info().rss > most_bytes:
            raise IrispoleError("memory was not freed after a flood; nothing acknowledged is lost")
        self._listen()
        return True

    def close(self) -> None:
        if not self._context.closed:
            self._socket.close()
            self._authenticator.stop()
            self._context.term()

    def _listen(self) -> None:
        self._context = zmq.Context()
        self._authenticator = ThreadAuthenticator(self._context, log=logging.Logger("quiet", logging.ERROR))
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self._keyring)
        self._socket = socket = self._context.socket(zmq.ROUTER)
        socket.curve_server, socket.curve_secretkey = True, self._keyring.own.secret
        socket.maxmsgsize, socket.rcvhwm, socket.sndhwm, socket.linger = wire.MOST_BYTES, 8, 64, 0
        socket.router_mandatory, socket.handshake_ivl, socket.ipv6 = True, _HANDSHAKE_MS, "[" in self._address
        # TCP finds dead poles. ZeroMQ's own heartbeats wait behind data, and would cut a slow delivery off.
        socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, _DEAD_PEER_S
        socket.tcp_maxrt = 1000 * _DEAD_PEER_S
        for attempts_left in reversed(range(_BIND_ATTEMPTS)):  # the last listener's port is slow to come free
            try:
                socket.bind(self._address)
                return
            except zmq.ZMQError as error:
                if error.errno != zmq.EADDRINUSE or not attempts_left:
                    self.close()
                    raise UsageError(f"cannot listen on {self._address}: {error.strerror}") from None
                time.sleep(_BIND_PAUSE_S)
