import json
import tempfile
from pathlib import Path

from minisweagent.agents.default import DefaultAgent
from minisweagent.config import get_config_from_spec
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models import get_model

config = get_config_from_spec("mini.yaml")
for task in map(json.loads, Path("sums.jsonl").read_text().splitlines()):
    with tempfile.TemporaryDirectory() as folder:
        model = get_model("openai/gpt-4o-mini", config["model"] | {"cost_tracking": "ignore_errors"})
        agent = DefaultAgent(model, LocalEnvironment(cwd=folder, **config["environment"]), **config["agent"])
        agent.run(f"{task['question']} Write the answer to answer.txt.")
        resolved = Path(folder, "answer.txt").read_text().strip() == task["answer"]
    agent.save(Path("runs", task["id"], f"{task['id']}.traj.json"), {"info": {"resolved": resolved}})
