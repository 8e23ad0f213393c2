from xplearn.methods.summaries.experience import Experience


def experience(task, question="Why?", **fields):
    lesson = {"approach": "Looked.", "key_insights": [], "general_strategy": "Look."}
    source = {"data": "practice", "level": 1, "tools": [], "steps": 1, "run": "r", "learned_at": "2026-01-01T00:00:00Z"}
    return Experience(**lesson | source | fields, task=task, question=question)
