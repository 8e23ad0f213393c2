"""Does a model add better once it has been shown its mistakes?

xplearn run examples/arithmetic.py --base-url http://localhost:11434/v1 --model smollm2:1.7b
xplearn audit arithmetic --code examples/arithmetic.py
"""

import platform

import xplearn


@xplearn.gate
def every_sum_was_answered(run: xplearn.Judged) -> tuple[bool, str]:
    return run.figures["blank"] == 0, f"replies with no number: {run.figures['blank']}"


@xplearn.experiment(
    max_calls=20,
    settings={"sums": 10},
    gates=[*xplearn.CALL_GATES, every_sum_was_answered],
    claims=[xplearn.Claim(name="most sums are right", figure="accuracy", at_least=0.5)],
)
def arithmetic(run: xplearn.Run) -> dict[str, object]:
    """Sums of three-digit numbers, with the corrections so far in the prompt"""
    system = run.record("system", platform.system)  # whatever a replay could not work out again
    corrections: list[str] = []
    blank = 0
    for _ in range(run.settings["sums"]):
        a, b = run.random.randrange(100, 1000), run.random.randrange(100, 1000)
        prompt = "\n".join([*corrections, f"What is {a} + {b}? Reply with the number alone."])
        reply = run.client.chat.completions.create(model=run.model, messages=[{"role": "user", "content": prompt}])
        numbers = [
            word for word in (reply.choices[0].message.content or "").replace(".", " ").split() if word.isdecimal()
        ]
        blank += not numbers
        if numbers[-1:] != [str(a + b)]:
            corrections.append(f"Remember that {a} + {b} = {a + b}.")
    return {"accuracy": 1 - len(corrections) / run.settings["sums"], "blank": blank, "system": system}
