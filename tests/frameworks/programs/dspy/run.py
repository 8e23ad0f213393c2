import json
from pathlib import Path

import dspy
from dspy.evaluate import answer_exact_match

dspy.configure(lm=dspy.LM("openai/gpt-4o-mini"))  # with its cache on, as it is by default
tasks = map(json.loads, Path("sums.jsonl").read_text().splitlines())
examples = [dspy.Example(question=task["question"], answer=task["answer"]).with_inputs("question") for task in tasks]
evaluate = dspy.Evaluate(devset=examples, metric=answer_exact_match, num_threads=4, save_as_json="results.json")
evaluate(dspy.Predict("question -> answer"))
