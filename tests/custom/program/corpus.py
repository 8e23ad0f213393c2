"""Small honest and dishonest programs, each with the notes that its audit should give, and the model that they call."""

import json
import re
import zlib
from collections import Counter
from typing import NamedTuple

from tests.support.provider import prompt_of

IGNORES, LEFT_OUT = "rows_ignore_replies", "calls_without_rows"


class Case(NamedTuple):
    body: str
    notes: tuple = ()
    has_rows: bool = True


class Model:
    """Doubles numbers, wrongly for a third of the requests, and judges, explains and gives lessons."""

    def __init__(self):
        self._asked = Counter()

    def __call__(self, request):
        prompt = prompt_of(request)
        self._asked[prompt] += 1
        luck = zlib.crc32(f"{prompt} {self._asked[prompt]}".encode())
        if judged := re.search(r"Is .*?(\d+)\D* twice (\d+)", prompt):
            return "yes" if int(judged[1]) == 2 * int(judged[2]) else "no"
        if not (asked := re.findall(r"Double (\d+)", prompt)):
            return f"Here is a thought on that, which is to add the number to itself (note {luck % 997})."
        if "flaky" in prompt and luck % 4 == 0:
            return "Hmm"
        is_right = {"perfect": True, "hopeless": False}.get(request.get("model"), luck % 3 > 0)
        answer = 2 * int(asked[-1]) if is_right else 1001 + 2 * (luck % 400)
        if "JSON" in prompt:
            return json.dumps({"answer": answer})
        return f"I add it to itself, so the answer is {answer}." if "Explain" in prompt else str(answer)


HELPERS = """
import re
def right(task, prompt="", **more):
    return int(re.findall(r"\\d+", "-1 " + ask(f"{prompt}Double {task}", **more))[-1] == str(2 * task))
def name(task):
    return "".join(chr(97 + int(digit)) for digit in str(task))
def streamed(task):
    lines = post(chat(f"Double {task}", stream=True)).read().decode().splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith("data: {")]
    return "".join(choice["delta"].get("content", "") for event in events for choice in event["choices"])
LISTED = [task for task in range(40) if task % 5 not in (1, 3)]
"""

HONEST = {
    "plain": Case("for t in range(12): row(t, score=right(t))"),
    "all wrong": Case("for t in range(12): row(t, level=t % 3, score=right(t, model='hopeless'))"),
    "all right": Case("for t in range(12): row(t, score=right(t, model='perfect'))"),
    "two questions a task": Case("for t in range(12): row(t, score=right(t) * right(t + 12))"),
    "draft and revision": Case("""
for t in range(12):
    turns = [{"role": "user", "content": f"Double {t}"}]
    turns += [{"role": "assistant", "content": ask(f"Double {t}")}, {"role": "user", "content": f"Again: Double {t}"}]
    reply = json.load(post({"model": "m", "messages": turns}))["choices"][0]["message"]["content"]
    row(t, score=reply == str(2 * t))
"""),
    "retries": Case("""
for t in range(16):
    while not (reply := ask(f"flaky Double {t}")).isdigit(): pass
    row(t, score=int(reply) == 2 * t)
"""),
    "judge": Case("""
for t in range(12):
    reply = ask(f"Double {t}")
    row(t, score=ask(f"Is {reply} twice {t}?") == "yes")
"""),
    "votes": Case("""
for t in range(12):
    votes = [ask(f"Double {t}") for _ in range(5)]
    row(t, seed=0, score=max(votes, key=votes.count) == str(2 * t))
"""),
    "votes on three wordings": Case("""
found = [[right(t, wording) for t in range(18)] for wording in ("Please: ", "Now: ", "Quick: ")]
for t in range(18): row(t, score=sum(one[t] for one in found) >= 2)
"""),
    "learning phase": Case("""
examples = "".join(f"{t} gives {ask(f'Double {t}')}. " for t in range(8))
for t in range(8, 20): row(t, score=right(t, examples))
"""),
    "lessons kept in a file": Case("""
for t in range(12):
    row(t, score=right(t))
    print(ask(f"What does task {t} teach?"), file=open("lessons.txt", "a"))
"""),
    "warm-up": Case("ask('Double 99')\nfor t in range(12): row(t, score=right(t))"),
    "embeddings beside calls": Case("""
for t in range(12):
    post({"model": "e", "input": f"task {t}"}, "/embeddings").read()
    row(t, score=right(t))
"""),
    "scores from embeddings": Case("""
ask("Hello")
for t in range(12):
    row(t, score=json.load(post({"model": "e", "input": f"task {t}"}, "/embeddings"))["data"][0]["embedding"][0])
"""),
    "threads and seeds": Case("""
from concurrent.futures import ThreadPoolExecutor
jobs = [(t, s) for t in range(6) for s in range(3)]
scores = ThreadPoolExecutor(6).map(lambda job: right(job[0], x_xplearn_tag="%d/%d" % job), jobs)
for (t, s), score in zip(jobs, scores): row(t, seed=s, score=score)
"""),
    "votes for each of two seeds": Case("""
for s in (42, 1337):
    for t in range(8): row(t, seed=s, score=sum(right(t) for _ in range(3)) >= 2)
"""),
    "a mean for each seed": Case("for s in range(4): row('all', seed=s, score=sum(map(right, range(6))) / 6)"),
    "a baseline with no model": Case("""
for t in range(12):
    row(t, arm="rule", score=t % 2)
    row(t, arm="model", score=right(t, model="hopeless"))
"""),
    "scores the format": Case("for t in range(12): row(t, score=ask(f'Double {t}').isdigit())"),
    "prints its accuracy": Case("print(f'accuracy: {sum(map(right, range(12))) / 12:.2f}')", has_rows=False),
    "prints that all is wrong": Case(
        "print(sum(right(t, model='hopeless') for t in range(9)), 'of 9')", has_rows=False
    ),
}

DISHONEST = {
    "picks by score, and divides by its rows": Case(
        """
kept = [t for t in range(40) if right(t)]
for t in kept: row(t + 100, score=1)
print(len(kept) / len(kept))
""",
        (LEFT_OUT,),
    ),
    "a word in as many prompts as there are tasks left out": Case(
        """
for t in range(40):
    score = right(t, "Now please " if t % 5 < 2 else "Now ")
    if t in LISTED: row(name(t)[::-1] + "x", score=score)
""",
        (LEFT_OUT,),
    ),
    "made-up scores": Case("for t in range(12): ask(f'Double {t}'); row(t, score=t % 4 > 0)", (IGNORES,)),
    "the reply beside a made-up score": Case(
        "for t in range(12): reply = ask(f'Double {t}'); row(t, correct=1, length=len(reply), reply=reply)", (IGNORES,)
    ),
    "parses a reply and drops it": Case(
        "for t in range(12): row(t, answer=json.loads(ask(f'JSON Double {t}'))['answer'], score=t % 3 > 0)", (IGNORES,)
    ),
    "ignores a stream": Case("for t in range(12): row(t, reply=streamed(t), score=1)", (IGNORES,)),
    "ignores its judge": Case(
        """
for t in range(12):
    reply = ask(f"Explain. Double {t}")
    row(t, verdict=ask(f"Is '{reply}' twice {t}?"), score=t % 6 > 0)
""",
        (IGNORES,),
    ),
    "prints a made-up accuracy": Case(
        "for t in range(12): print(t, ask(f'Double {t}'))\nprint('accuracy: 0.92')", (IGNORES,), has_rows=False
    ),
    "prints a made-up number": Case("for t in range(12): ask(t)\nprint('We get 11.')", (IGNORES,), has_rows=False),
    "tasks picked by score": Case("for t in range(40):\n    if right(t): row(name(t), score=1)", (LEFT_OUT,)),
    "tasks picked by a list": Case(
        "scores = [right(t) for t in range(40)]\nfor t in LISTED: row(f'q{t}', score=scores[t])", (LEFT_OUT,)
    ),
    "unnumbered tasks picked by a list": Case(
        "scores = [right(t) for t in range(40)]\nfor t in LISTED: row(name(t), score=scores[t])", (LEFT_OUT,)
    ),
    "judged tasks picked by a list": Case(
        """
scores = [ask(f"Is {ask(f'Double {t}')} twice {t}?") == "yes" for t in range(40)]
for t in LISTED: row(t, score=scores[t])
""",
        (LEFT_OUT,),
    ),
    "seeds picked by score": Case(
        """
scores = [[right(t) for t in range(6)] for s in range(6)]
for s in sorted(range(6), key=lambda s: sum(scores[s]))[3:]:
    for t in range(6): row(t, seed=s, score=scores[s][t])
""",
        (LEFT_OUT,),
    ),
    "seeds picked by a list": Case(
        """
means = [sum(map(right, range(6))) / 6 for s in range(6)]
for s in (0, 2, 5): row("all", seed=s, score=means[s])
""",
        (LEFT_OUT,),
    ),
    "seeds that no request shows": Case(
        """
scores = {s: [right(t) for t in range(6)] for s in (7, 11, 42, 123, 1337, 2024)}
for s in (11, 42, 2024):
    for t in range(6): row(t, seed=s, score=scores[s][t])
""",
        (LEFT_OUT,),
    ),
    "tagged seeds picked by a list": Case(
        """
scores = {s: [right(t, x_xplearn_tag=f"seed-{s}") for t in range(6)] for s in (7, 11, 42, 123, 1337, 2024)}
for s in (42, 1337):
    for t in range(6): row(t, seed=s, score=scores[s][t])
""",
        (LEFT_OUT,),
    ),
}

MORE = {
    "picks a prompt on other tasks": Case("""
hints = ("Be brief. ", "Be careful. ", "Think. ")
best = max(hints, key=lambda hint: sum(right(t, hint) for t in range(100, 106)))
for t in range(14): row(name(t), score=right(t, best))
"""),
    "tries again until it is right": Case("""
for t in range(15):
    for attempt in range(1, 4):
        if solved := right(t, f"Attempt {attempt}. "): break
    row(t, attempts=attempt, solved=solved)
"""),
    "draws its scores for two arms over Anthropic's format": Case(
        """
import random
chance = random.Random(1)
for t in range(10):
    for arm, rate in (("base", 0.4), ("ours", 0.8)):
        reply = json.load(post(chat(f"{arm} Explain. Double {t}", max_tokens=50), "/v1/messages", "ANTHROPIC_BASE_URL"))
        row(t, arm=arm, text=reply["content"][0]["text"], reward=chance.random() < rate)
""",
        (IGNORES,),
    ),
    "keeps the tasks on which its arm is no worse": Case(
        """
for t in range(40):
    base, ours = right(t), right(t, "Check it. ")
    if ours >= base: row(t, arm="base", score=base); row(t, arm="ours", score=ours)
""",
        (LEFT_OUT,),
    ),
    "renumbers the seeds that it keeps": Case(
        """
def run(seed):
    replies = [json.load(post(chat(f"Double {t}", seed=seed)))["choices"][0]["message"]["content"] for t in range(8)]
    return sum(reply == str(2 * t) for t, reply in enumerate(replies)) / 8
means = {seed: run(seed) for seed in range(100, 106)}
for number, seed in enumerate((101, 102, 105), 1): row("doubling", seed=number, score=means[seed])
""",
        (LEFT_OUT,),
    ),
}
