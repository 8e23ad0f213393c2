"""These sentences say how a study is laid out. Its plan and its report share them."""

from xplearn.core.text import counted, listed

CODES = "The labels are bare numbers, and nothing tells the model what they stand for"
_FEEDBACK = {
    "none": "no feedback",
    "score": "its score, but not the right answer",
    "answer": "its score and the right answer",
}


def describe_design(
    *,
    label: str,
    is_game: bool,
    episodes: int,
    learn: int | None,
    keeps_learning: bool,
    seeds: int,
    repeats: int,
    batch: int,
    feedback: str,
) -> str:
    noun = "episode" if is_game else "task"
    if learn is None:
        parts = [f"{counted(episodes, noun)}, each scored before it is learned from"]
    else:
        memory = "while the memory goes on learning" if keeps_learning else "with the memory frozen"
        parts = [f"{counted(learn, noun)} to learn from"] if learn else []
        if scored := episodes - learn:
            parts.append(f"then {scored:,} {memory}" if learn else f"{counted(scored, noun)} {memory}")
    parts += [f"each scored {repeats} times"] if repeats > 1 else []
    parts += [f"in batches of {batch:,}"] if batch > 1 else []
    parts.append(f"under {counted(seeds, 'seed')}" if is_game else f"in {counted(seeds, 'order')}")
    seen = "its score" if is_game and feedback == "score" else _FEEDBACK[feedback]
    has_feedback = learn != 0 or keeps_learning
    return f"On {label}: {', '.join(parts)}." + (f" After each, a method sees {seen}." if has_feedback else "")


def describe_duplicates(duplicates: dict[str, str]) -> list[str]:
    pairs = [f"task {task[:60]} (as {earlier[:60]})" for task, earlier in duplicates.items()]
    return [f"Tasks left out as duplicates, since each repeats an earlier question: {listed(pairs)}"] if pairs else []


def describe_seen(count: int) -> list[str]:
    return [f"Tasks left out, since the memory had seen them before this run: {count:,}"] if count else []


def describe_tools(names: list[str], sandbox: str | None, withheld: list[str]) -> list[str]:
    offered = f"Tools: {', '.join(names)}" + (f"; Python runs in {sandbox}" if sandbox else "")
    return [offered, *(f"Withheld, {reason}" for reason in withheld)] if names else []
