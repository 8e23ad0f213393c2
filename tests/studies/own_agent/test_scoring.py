import json
from pathlib import Path

import pytest

from tests.studies.own_agent.conftest import PLAIN, did, said
from tests.support.runs import only_run


@pytest.mark.slow
def test_a_scorer_gets_the_tests_that_the_agent_does_not(own):
    tasks = [{"question": f"Say {word}", "test": word, "topic": "words"} for word in ("ash", "elm")]
    scorer = "import xplearn\n@xplearn.scorer\ndef mine(attempt):\n    return attempt.task['test'] in attempt.reply\n"
    Path("scorer.py").write_text(scorer)
    agent = "def solve(task):\n    did(sorted(task))\n    return {'answer': 'ash', 'score': 1}\n"
    done = own(agent, "none", "--scorer", "scorer.py:mine", tasks=tasks)
    assert done.methods["none"]["score"]["mean"] == 0.5
    assert set(did()) == {"['id', 'question', 'topic']"}


def test_a_judge_scores_an_agent_and_is_no_part_of_its_cost(own, serve):
    def model(request):
        return said('{"verdict": "pass"}' if "response_format" in request else "a desk", request["model"])

    flags = ("--scorer", "judge", "--base-url", serve(model).url, "--model", "j")
    study = own(PLAIN, "none", *flags, model=model, tasks=2).study
    assert study["methods"]["none"]["correct"] == 2
    assert study["methods"]["none"]["usage"]["calls"] == study["judge"]["usage"]["calls"] == 2


def test_the_agent_opens_a_path_that_is_none_of_this_machines(own, cli):
    for word in ("ash", "elm"):
        Path(f"{word}.txt").write_text(word)
    tasks = [{"question": "Which word?", "answer": word, "file": f"{word}.txt"} for word in ("ash", "elm")]
    agent = "def solve(task):\n    did(task['file'])\n    return open(task['file']).read()\n"
    assert own(agent, "none", tasks=tasks).methods["none"]["correct"] == 2
    assert not any(Path(path).is_absolute() or "ash" in path for path in did())
    manifest = json.loads((only_run() / "manifest.json").read_text())
    assert str(Path.cwd()) not in json.dumps(manifest)
    assert cli("audit", only_run(), "--agent", "agent.py:solve").code == 0
