"""reader.py KEY=VALUE...: for each line of input, prints what the production source gives next."""

import json
import logging
import socket
import sys
from contextlib import closing

from irispole.core.config import load_config
from irispole.core.errors import IrispoleError
from irispole.core.interfaces import LostFrame
from irispole.wiring.platform import Platform
from irispole.wiring.profiles import DEFAULT

assert [name for _, name in socket.if_nameindex()] == ["lo"], "discovery must not reach a real network"
logging.basicConfig(level=logging.INFO, format="%(message)s")
try:
    with closing(Platform(DEFAULT, load_config({}, None, sys.argv[1:])).open_camera()) as camera:
        for _, frame in zip(sys.stdin, camera, strict=False):
            seen = (
                {"lost": frame.reason} if isinstance(frame, LostFrame) else {"pixels": frame.pixels.tolist()}
            )
            print(json.dumps({"index": frame.index, "time_s": frame.time_s} | seen), flush=True)
except IrispoleError as error:
    print(json.dumps({"error": str(error), "status": error.exit_status}), flush=True)
