"""A program may skip the tasks that it finds done in a file. Its figure then rests on calls that were not recorded."""

from dataclasses import replace

from xplearn.campaign.programs import ProgramCheck, Rerun
from xplearn.core.text import listed
from xplearn.custom.program.dependence.trials import Trials
from xplearn.custom.program.replaying import Expected
from xplearn.proxy.program.sources import is_source

MOST_NAMED = 5


def skipped_work(trials: Trials, expected: Expected) -> Rerun:
    """Replay without the earlier files. With a memory the calls then change, but with a checkpoint there are more."""
    files = [name for name, content in expected.earlier.items() if not is_source(name) and content()]
    if not files:
        return Rerun([], {})
    code = {name: content for name, content in expected.earlier.items() if name not in files}
    if not trials.makes_more_calls(replace(expected, earlier=code, made=[*expected.made, *files])):
        return Rerun([], {})
    names = listed(files, MOST_NAMED)
    said = (
        f"Without its earlier files, the program makes all the recorded calls and more: {names}. So it took results"
        " from those files, and no recorded call shows where they came from. Its figures may include them."
    )
    check = ProgramCheck("earlier work", False, f"the program took results from before the run, in {names}")
    return Rerun([check], {"earlier_work": said})
