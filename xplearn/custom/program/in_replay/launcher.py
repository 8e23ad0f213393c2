"""The launcher is the first process inside a replay's namespaces. It needs only the standard library."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    plan = json.loads(Path(sys.argv[1]).read_text())
    for path in plan["hidden"]:
        Path(path).unlink(missing_ok=True)
    # The socket belongs to this network, but the proxy outside can accept on it.
    with (
        socket.create_server(("127.0.0.1", plan["port"])) as listener,
        socket.socket(fileno=plan["channel"]) as channel,
    ):
        socket.send_fds(channel, [b"."], [listener.fileno()])
    status = subprocess.call(plan["command"])
    if plan["results"] and Path(plan["results"]).is_file():
        shutil.copyfile(plan["results"], plan["copy"])
    sys.exit(status if status >= 0 else 128 - status)
