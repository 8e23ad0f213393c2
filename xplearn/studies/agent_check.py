"""`audit --agent` executes the agent of a study again."""

from xplearn.campaign.programs import AgentCheck
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput
from xplearn.studies.arm import StudyArm
from xplearn.studies.own_agent import UNITS
from xplearn.studies.task_files import is_at_hand, path_for_an_agent


def open_agent_check(record: RunRecord, name: str, agent: str) -> AgentCheck:
    from xplearn.agents.own.checking import RecordedNetwork, Rerun  # it loads the HTTP server
    from xplearn.agents.own.command import agent_command

    arm = record.definition.arms[name]
    assert isinstance(arm, StudyArm) and arm.prepared.own_agent
    inputs = arm.prepared.own_agent
    for task in arm.prepared.tasks:
        if task.attachment and not is_at_hand(task.attachment):
            place = path_for_an_agent(task.attachment)
            raise BadInput(f"the agent needs the file of task {task.id}; run the audit where {place} holds it")
    keys = [*inputs.keys, *(["OPENAI_API_KEY"] if inputs.of_the_run else [])]
    web, files = (record.cassettes[f"{name}-{unit}"] for unit in UNITS)
    network = RecordedNetwork(inputs.variables, keys, record.cassettes[name], web, files)
    return Rerun(agent_command(agent), network, record.cassettes)
