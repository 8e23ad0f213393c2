"""`xplearn.study` does in Python what the command does."""

import inspect
import os
import shlex
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from xplearn.agents.own.command import IN_A_WORKER
from xplearn.archive.new_forms import as_toml
from xplearn.campaign import runner
from xplearn.campaign.jobs import default_jobs, flags_to_resume
from xplearn.campaign.loaded import LoadedRun
from xplearn.campaign.loading import Plan, plan
from xplearn.campaign.resources import LocalResources
from xplearn.core import plugins
from xplearn.core.errors import BadInput, Stopped
from xplearn.core.events import Event, Listener, ignore, to_all
from xplearn.core.files import suggest, validate
from xplearn.core.user_code.failures import CodeFailed, Raised
from xplearn.envs.task_file.in_memory import save_tasks
from xplearn.providers.resolve import Flags
from xplearn.record.stop_signal import StopSignal
from xplearn.report.html import write_report
from xplearn.report.related import relate_to
from xplearn.studies.flags import StudyFlags, as_a_value, study_campaign, with_the_runs_model

MOST_JOBS = 256
_OF_THE_MODEL = [field.name for field in fields(Flags)]
_NOT_OF_A_STUDY = ("dry_run", "validation_file", "game", "scheduler", "from_run", "include", "command")
_RESOURCES = [field.name for field in fields(LocalResources) if field.name not in _NOT_OF_A_STUDY]
ARGUMENTS = [*StudyFlags.model_fields, *_OF_THE_MODEL, *_RESOURCES]


def study(
    tasks: Any,
    *,
    jobs: int | None = None,
    set: Mapping[str, Any] | Sequence[str] = (),
    on_event: Listener | None = None,
    **flags: Any,
) -> LoadedRun:
    """Compare ways of learning as `xplearn study` does, and return the run as `xplearn.load` does.

    `tasks` is what the command takes, or a list of dicts, or a data frame. The other arguments are the command's
    flags, with `_` for `-`. `on_event` is told of the progress. This raises BadInput before anything is paid for, and
    Stopped, with the command that goes on, if the run stops early.
    """
    if IN_A_WORKER in os.environ:
        raise BadInput('the agent\'s file starts a study itself; put that under `if __name__ == "__main__":`')
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= MOST_JOBS):
        raise BadInput(f"jobs should be a number from 1 to {MOST_JOBS}")
    stop_signal = StopSignal()

    def work() -> LoadedRun:
        with _as_an_environment(tasks, flags) as environment:
            planned = _plan(environment, flags, _as_settings(set))
            return _run(planned, jobs, stop_signal, on_event or ignore, has_a_file=isinstance(tasks, str | os.PathLike))

    # A notebook's own thread has a running event loop, and gets its interruptions.
    with ThreadPoolExecutor(1, "xplearn-study") as thread:
        running = thread.submit(work)
        while not running.done():
            try:
                wait([running], timeout=0.5)
            except KeyboardInterrupt:
                if stop_signal.reason:
                    raise
                stop_signal.request("interrupted")
    run = running.result()
    if failed := [f"{gate['name']}: {gate['detail']}" for gate in run.evidence["gates"] if not gate["passed"]]:
        warnings.warn(f"{run.id} is REJECTED, so its figures do not count. {'; '.join(failed)}", stacklevel=2)
    return run


@contextmanager
def _as_an_environment(tasks: Any, flags: Mapping[str, Any]) -> Iterator[str]:
    if isinstance(tasks, str | os.PathLike):
        yield os.fspath(tasks)
        return
    others = [flags.get(f"{part}_column") for part in ("question", "answer", "id")]
    with tempfile.TemporaryDirectory(prefix="xplearn-") as folder:
        path = save_tasks(tasks, Path(folder), flags.get("file_column"), others)
        try:
            yield str(path)
        except BadInput as error:
            raise BadInput(str(error).replace(str(path), "tasks")) from None


def _as_settings(given: Mapping[str, Any] | Sequence[str]) -> list[str]:
    if isinstance(given, Mapping):
        return [f"{key}={as_toml(value)}" for key, value in given.items()]
    return [given] if isinstance(given, str) else list(given)


def _plan(environment: str, arguments: Mapping[str, Any], settings: Sequence[str]) -> Plan:
    if unknown := [name for name in arguments if name not in ARGUMENTS]:
        raise BadInput(f"xplearn.study takes no argument {unknown[0]}{suggest(unknown[0], ARGUMENTS)}")
    given = {name: _as_typed(name, value) for name, value in arguments.items() if value is not None}
    resources = LocalResources.of(given)
    for path in resources.code:
        plugins.load_file(path)
    own = {name: value for name, value in given.items() if name in StudyFlags.model_fields}
    flags = validate(StudyFlags, own | {"environment": environment}, "xplearn.study")
    campaign, resources = study_campaign(flags, resources, settings)
    model = Flags(**{name: given.get(name) for name in _OF_THE_MODEL})
    return plan(campaign, with_the_runs_model(model, flags, campaign), settings, resources, own_tasks=True)


def _as_typed(name: str, value: Any) -> Any:
    """Return an argument as the command line would give it."""
    if name == "agent" and callable(value):
        return _place_of(value)
    if callable(value) or (isinstance(value, list | tuple) and any(map(callable, value))):
        raise BadInput(f"{name} takes a name; put your own code into a file, and give that as code=FILE")
    if isinstance(value, list | tuple):
        return [os.fspath(one) if isinstance(one, os.PathLike) else one for one in value]
    if name == "give_column":
        return [value]
    return os.fspath(value) if isinstance(value, os.PathLike) else as_a_value(name, value)


def _place_of(function: Callable[..., Any]) -> str:
    module, name = inspect.getmodule(function), getattr(function, "__name__", "")
    file = getattr(module, "__file__", None)
    if not (file and getattr(module, name, None) is function):
        raise BadInput(
            "the agent runs in processes of its own, so it must be a function at the top level of a file; in a"
            ' notebook, write it with %%writefile agent.py, and give agent="agent.py:solve"'
        )
    return f"{file}:{name}"


def _run(
    planned: Plan, jobs: int | None, stop_signal: StopSignal, on_event: Listener, *, has_a_file: bool
) -> LoadedRun:
    definition, resources = planned.definition, planned.resources
    failures: list[CodeFailed] = []

    def note_a_failure(event: Event) -> None:
        if isinstance(event, Raised):
            failures.append(event.failure)

    with runner.connect(definition, resources, is_new=True) as sessions:
        folder = runner.create(definition, resources.root, relate_to(definition, resources.root))
        count = jobs or default_jobs(definition, planned.access)
        live = runner.Live(planned.access, count, resources=resources, stop_signal=stop_signal, sessions=sessions)
        try:
            output = runner.advance(folder, lambda _: live, to_all(on_event, note_a_failure))
            write_report(output)
            if output.evidence.status != "unfinished":
                return LoadedRun(output)
            reason = str(output.stop_reason)
        except (Stopped, CodeFailed) as stop:
            reason, failures = str(stop), [*failures, *([stop] if isinstance(stop, CodeFailed) else [])]
    words = ["xplearn", "resume", folder.id, *resources.flags(["root"]), *flags_to_resume(definition, live, jobs)]
    traceback = failures[0].traceback if failures else []
    way_on = f"Go on with: {shlex.join(words)}"
    if "--dataset" in words and not has_a_file:
        way_on = f'A resume would lack the tasks\' files, so call xplearn.study again, with reuse="{folder.id}"'
    raise Stopped("\n".join([reason, *traceback, way_on]))
