import json
import sys
from pathlib import Path

import dspy

dspy.configure(lm=dspy.LM(f"openai/{sys.argv[1]}"))  # with its cache on, as it is by default
examples = [dspy.Example(question=f"What is {n} squared?", answer=str(n * n)).with_inputs("question") for n in range(4)]
evaluate = dspy.Evaluate(devset=examples, metric=lambda wanted, given: wanted.answer == given.answer, num_threads=4)
rows = [
    {"task": example.question, "reply": given.answer, "score": score}
    for example, given, score in evaluate(dspy.Predict("question -> answer")).results
]
Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
