"""Requests with no limit, a limit above the cap and a limit below it; a header; and a recorded value."""

import xplearn


@xplearn.gate
def all_asked(run):
    return run.figures["asked"] == 3, f"asked: {run.figures['asked']}"


@xplearn.experiment(max_calls=3, seed=1, gates=[*xplearn.CALL_GATES, all_asked])
def sums(run):
    import marking

    start, right = run.record("start", lambda: 10), 0
    for number, more in enumerate([{}, {"max_tokens": 20_000}, {"max_completion_tokens": 5, "temperature": 0}]):
        messages = [{"role": "user", "content": f"What is {start} + {number}?"}]
        reply = run.client.chat.completions.create(
            model=run.model, messages=messages, extra_headers={"x-trial": str(number)}, **more
        )
        right += marking.is_right(reply.choices[0].message.content, start + number)
    return {"asked": 3, "right": right}
