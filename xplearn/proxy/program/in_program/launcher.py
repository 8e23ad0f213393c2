"""The launcher is the first process inside a replay's namespaces. It needs only the standard library."""

import json
import socket
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    plan = json.loads(Path(sys.argv[1]).read_text())
    # The socket belongs to this network, but the proxy outside can accept on it.
    with (
        socket.create_server(("127.0.0.1", plan["port"])) as listener,
        socket.socket(fileno=plan["channel"]) as channel,
    ):
        socket.send_fds(channel, [b"."], [listener.fileno()])
    status = subprocess.call(plan["command"])
    sys.exit(status if status >= 0 else 128 - status)
