"""A study can take the user's own agent in place of the solver. A run holds neither its path nor its command."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xplearn.agents.agent import one_of
from xplearn.agents.own.agent import Agents, counted_crashes
from xplearn.agents.own.command import agent_command
from xplearn.agents.own.outcome import Assignment
from xplearn.campaign.arm import Context, Pinned, Preparation
from xplearn.campaign.episodes import Episode
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.core.text import paragraphs
from xplearn.envs.task_file.task import FileTask
from xplearn.providers.table import COMPATIBLE, host_of
from xplearn.providers.variables import Variables
from xplearn.proxy.program import sources
from xplearn.proxy.program.environment import BUILT_IN, find_redirects, key_variables, secrets_in
from xplearn.studies.inputs import OwnAgentInputs
from xplearn.studies.settings import StudySettings
from xplearn.studies.task_files import path_for_an_agent

if TYPE_CHECKING:
    from xplearn.agents.own.live import AgentLaunch

AGENT_RESOURCES = ("agent", "agent_prompt", "may_fail", "redirect")
UNITS = WEB, FILES = "web", "files"
"""What the agent's tools fetch is recorded in these units."""
SECONDS, MOST_CALLS = 1200.0, 500
_OF_OPENAI = ("OPENAI_BASE_URL", "OPENAI_API_BASE")


@dataclass(frozen=True)
class AgentSession:
    launch: "AgentLaunch"
    pinned: Pinned


def agent_inputs(study: StudySettings, preparation: Preparation) -> OwnAgentInputs:
    resources, model, variables = preparation.resources, preparation.model, Variables.load()
    if resources.agent is None:
        raise BadInput("this study is of your own agent; name it with --agent")
    found = find_redirects(resources.redirect, variables)
    is_stated = any(variables.get(name) or name in str(resources.redirect) for name in _OF_OPENAI)
    has_a_server = bool(model and not model.chosen_by_program and model.provider == COMPATIBLE.name)
    of_the_run = _OF_OPENAI[0] if has_a_server and not is_stated else ""
    urls = found.endpoints | ({of_the_run: model.base_url} if of_the_run and model else {})
    return OwnAgentInputs(
        label=agent_command(resources.agent).label,
        variables=found.variables,
        hosts={name: host_of(url) for name, url in urls.items()},
        of_the_run=of_the_run,
        keys=key_variables(variables),
        seconds=study.time_limit or SECONDS,
    )


def open_agent(inputs: OwnAgentInputs, resources: LocalResources) -> AgentSession:
    from xplearn.agents.own.live import AgentLaunch  # it loads the HTTP server

    if resources.agent is None:
        raise BadInput(f"this run studies the agent {inputs.label}, and holds no command; give --agent again")
    command, variables = agent_command(resources.agent), Variables.load()
    named = [name for name in inputs.variables if name not in BUILT_IN]
    found = find_redirects([*named, *resources.redirect], variables)
    if found.variables != inputs.variables:
        name = min(dict(found.variables.items() ^ inputs.variables.items()))
        raise BadInput(f"{name} is not set or redirected as it was when this run began; set it as it was then")
    endpoints = {name: url for name, url in found.endpoints.items() if name != inputs.of_the_run}
    prompts, known = resources.agent_prompt, secrets_in(variables)
    launch = AgentLaunch(command, found.variables, endpoints, inputs.of_the_run, known, prompts, resources.may_fail)
    return AgentSession(launch, Pinned(sources.pin(command.named), endpoints))


@contextmanager
def agents_of(study: StudySettings, context: Context) -> Iterator[Agents | None]:
    """Yield what the attempts of the user's agent share, or None if the study has no such agent."""
    inputs, units = study.prepared, context.worker_pool.contexts
    if inputs.own_agent is None:
        yield None
        return
    web, files = (units[f"{context.unit}-{name}"].recorder for name in UNITS)
    for recorder in (web, files):
        for _ in recorder.remaining_values():  # only an audit that executes the agent reads them
            pass
    with ExitStack() as stack:
        live, kinds = None, set[str]()
        if context.live:
            from xplearn.agents.own.live import live_agents

            needs_calls = any(plan.gives_advice for plan in inputs.methods)
            opened = live_agents(context.live.agent.launch, context, web.cassette, files.cassette, needs_calls)
            live = stack.enter_context(opened)
            cassettes = (unit.recorder.cassette for unit in units.values())
            kinds = kinds.union(*(counted_crashes(one) for one in cassettes if one.overlaps))
        needs_its_score = not (inputs.has_expected_answers or study.scorer)
        yield Agents(live, kinds, needs_its_score, takes_its_score=not study.scorer)


def assignment_for(study: StudySettings, task: FileTask, episode: Episode, model: str) -> Assignment:
    inputs = study.prepared
    assert inputs.own_agent and inputs.reading
    given: dict[str, Any] = {"id": task.id, "question": task.question}
    if len(inputs.reading.question) == 1 and not study.columns.question_template:
        given[inputs.reading.question[0]] = task.question
    if inputs.reading.file:
        given[inputs.reading.file] = path_for_an_agent(task.attachment) if task.attachment else None
    are_choices_stated = inputs.choices and inputs.choices == study.choices
    return Assignment(
        task=given | {name: value for name, value in task.columns.items() if name not in given},
        tag=f"{episode.phase} {task.id} {episode.repeat} {episode.attempt}",
        instructions=paragraphs(study.instructions, one_of(inputs.choices) if are_choices_stated else ""),
        has_question=bool(inputs.reading.question),
        seconds=inputs.own_agent.seconds,
        most_calls=inputs.max_steps,
        model=model,
        takes_many_lines=study.has_a_judge or inputs.scores_the_attempt,
    )
