"""Eight published programs, each with the command that its user types and the flags that read its result files."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import KEY

PROGRAMS = Path(__file__).with_name("programs")
INSTALLED = Path(os.environ.get("XPLEARN_FRAMEWORKS", "")).absolute()
QUIET = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
}
"""These turn off telemetry and updates. promptfoo still reports that its telemetry is off."""


@dataclass
class Published:
    name: str
    command: str
    results: str
    columns: dict
    calls: int = 4
    exit_code: int = 0

    def copy_to(self, folder):
        shutil.copytree(PROGRAMS / self.name, folder)
        shutil.copy(PROGRAMS / "sums.jsonl", folder)

    def words(self, model, search):
        program, *arguments = shlex.split(self.command.format(model=model.url, search=search.url))
        return [str(INSTALLED / program), *arguments]

    def flags(self):
        columns = [word for name, field in self.columns.items() for word in ("--column", f"{name}={field}")]
        return [
            "--results",
            self.results,
            *columns,
            *(["--exit-codes", f"0,{self.exit_code}"] if self.exit_code else []),
        ]


KEYS = {"OPENAI_API_KEY": KEY, "GEMINI_API_KEY": f"{KEY}-gemini"}


def variables_for(model):
    return {"OPENAI_BASE_URL": model.url, "GOOGLE_GEMINI_BASE_URL": model.url.removesuffix("/v1")} | KEYS | QUIET


PUBLISHED = [
    Published(
        "mini_swe_agent", "bin/python run.py", "runs/*/*.traj.json", {"task": "@file", "score": "info.resolved"}, 8
    ),
    Published(
        "smolagents",
        "bin/python run.py {search}/search",
        "answers.jsonl",
        {"task": "task_id", "score": "is_correct"},
        8,
    ),
    Published(
        "lm_eval",
        "bin/lm_eval --model local-completions --tasks sums --include_path . --log_samples --output_path out"
        " --model_args model=m,base_url={model}/completions,tokenizer_backend=None,"
        "tokenized_requests=False,num_concurrent=2",
        "out/m/samples_sums_*.jsonl",
        {"task": "doc_id", "score": "exact_match"},
    ),
    Published(
        "inspect",
        "bin/inspect eval sums.py --model openai/gpt-4o-mini",
        "logs/*.eval",
        {"task": "id", "score": "scores.match.value"},
    ),
    Published("openai_agents", "bin/python run.py", "grades.csv", {"task": "id", "score": "grade"}, 8),
    Published("dspy", "bin/python run.py", "results.json", {"task": "question", "score": "answer_exact_match"}),
    Published(
        "promptfoo",
        "node_modules/.bin/promptfoo eval --output results.json",
        "results.json",
        {"task": "testIdx", "score": "success"},
        exit_code=100,
    ),
    Published("google_genai", "bin/python run.py", "results.json", {"task": "@key", "score": "correct"}),
]
