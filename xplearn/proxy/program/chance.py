"""A Python or Node program gets the run's seed, and in a resume or a replay the clock of the run's first start."""

import hashlib
import os
import platform
import re
import time
from pathlib import Path

from xplearn.proxy.tolerance import Surroundings, Tolerance
from xplearn.proxy.written_times import AUTHORS_ZONE

_ZONES_OFF_THE_HOUR = {
    -570: "Pacific/Marquesas",
    -210: "America/St_Johns",
    -150: "America/St_Johns",
    210: "Asia/Tehran",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
    630: "Australia/Adelaide",
    765: "Pacific/Chatham",
    825: "Pacific/Chatham",
}
"""Node knows zones only by name. These are so many minutes ahead of UTC."""


def repeatable(seed: int, tolerance: Tolerance, scratch: Path) -> dict[str, str]:
    """Return the variables that `in_program/chance.py` and `chance.cjs` read. `scratch` lasts for this one start."""
    (processes := scratch / "processes").mkdir(exist_ok=True)
    variables = {"XPLEARN_CHANCE": str(seed), "XPLEARN_PROCESSES": str(processes), "XPLEARN_STARTER": str(os.getpid())}
    if not os.environ.get("PYTHONHASHSEED"):
        # It does not give away the seed, and is too large to be one that a program chooses for itself.
        hash_order = 2**31 + int.from_bytes(hashlib.sha256(f"hash order {seed}".encode()).digest()[:2])
        variables |= dict.fromkeys(("PYTHONHASHSEED", "XPLEARN_HASH_ORDER"), str(hash_order))
    if tolerance.recorded:
        first = tolerance.recorded[0]
        variables |= {"XPLEARN_CLOCK": repr(first.at - tolerance.now.at), **_time_zone(first)}
        if len(first.system) == 3 and first.system[0] == platform.system():
            variables["XPLEARN_SYSTEM"] = "\n".join(first.system[1:])
    return variables


def _time_zone(first: Surroundings) -> dict[str, str]:
    """Return the variables that set the author's zone, unless this machine's own agreed with it at that time."""
    name = first.zone if re.fullmatch(r"[A-Za-z0-9+-]{3,6}", first.zone) else ""  # a stranger may have written it
    own = time.localtime(first.at)
    if own.tm_gmtoff == first.utc_offset and name in ("", own.tm_zone):
        return {}
    ahead = first.utc_offset // 60
    name = name or (AUTHORS_ZONE if ahead else "UTC")
    hours, minutes = divmod(abs(ahead), 60)
    sign = "-" if ahead > 0 else "+"  # POSIX counts westwards
    return {
        "TZ": f"{name if name.isalpha() else f'<{name}>'}{sign}{hours:02}:{minutes:02}",
        "XPLEARN_ZONE": _ZONES_OFF_THE_HOUR.get(ahead, f"Etc/GMT{sign}{hours}"),
    }
