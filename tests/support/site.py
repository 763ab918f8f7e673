"""The site's one service, as users start it."""

import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from support.command import COMMAND
from support.rig import free_port, wait_for

OFFICER, PASSWORD = "duty", "a long pass phrase"


@contextmanager
def receiving(site, *options):
    """With its console and its figures on free ports. It must stop cleanly."""
    port, printed = free_port(), site.with_name("receiver.log")
    addresses = f"--listen=tcp://127.0.0.1:{port}", "--console=127.0.0.1:0", "--metrics=127.0.0.1:0"
    with (
        printed.open("w") as log,
        subprocess.Popen([*COMMAND, "receive", site, *addresses, *options], stderr=log) as process,
    ):
        try:
            wait_for(lambda: "listening on" in printed.read_text() or process.poll() is not None)
            assert process.poll() is None, printed.read_text()
            console, metrics = re.search(r"at (http\S+)/\n.*port (\d+)", printed.read_text()).groups()
            metrics = f"http://127.0.0.1:{metrics}/metrics"
            yield SimpleNamespace(process=process, port=port, console=console, metrics=metrics, log=printed)
        finally:
            process.terminate()
    assert "Traceback" not in printed.read_text(), printed.read_text()
