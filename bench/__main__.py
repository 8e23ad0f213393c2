import compileall
import contextlib
import os
import platform
import sys
import tempfile

from bench import (
    attempts,
    choosing,
    commands,
    experiences,
    faults,
    games,
    learning,
    memories,
    neighbours,
    pages,
    proxy,
    recording,
    streams,
    study,
)
from xplearn.cli import prepare_process
from xplearn.core import shipped

BENCHMARKS = {
    "help": commands.help_time,
    "refusals": commands.refusals,
    "replay": commands.replay_7_2,
    "vcrpy": recording.against_vcrpy,
    "scale": recording.scaling,
    "overhead": recording.overhead,
    "jobs": recording.jobs,
    "proxy-time": proxy.added_time,
    "proxy-in-flight": proxy.in_flight,
    "proxy-scale": proxy.scaling,
    "proxy-kills": proxy.kills,
    "bad-night": faults.bad_night,
    "image": faults.image,
    "search": experiences.search,
    "memory": memories.in_use,
    "gaia": experiences.replay_gaia,
    "advantages": learning.advantages,
    "actions": games.valid_actions,
    "memory-only": learning.memory_only,
    "jitrl-memory": games.jitrl_memory,
    "compiled": learning.compiled,
    "seeds": learning.seeds,
    "shipped": commands.replay_all,
    "report": pages.report,
    "threshold": neighbours.threshold,
    "study": study.nine_methods,
    "side-by-side": attempts.side_by_side,
    "own-agent": attempts.own_agent,
    "inspect": attempts.against_inspect,
    "large-study": attempts.large_replay,
    "task-file": study.large_files,
    "comparison": streams.speed,
    "recommendation": choosing.recommendations,
}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
prepare_process()
compileall.compile_dir(shipped.PACKAGE, quiet=1)  # as pip does for an installed package
missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for figure in BENCHMARKS[name]():
            missed += not figure.met
            print(figure, flush=True)
sys.exit(1 if missed else 0)
