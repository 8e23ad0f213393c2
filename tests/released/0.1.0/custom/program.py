"""A function that starts a program outside run.record, as 0.1.0 allowed."""

import subprocess
import sys

import xplearn


@xplearn.gate
def has_output(run):
    return bool(run.figures["output"]), "the program printed something"


@xplearn.experiment(seed=1, gates=[has_output], calls_a_model=False)
def program(run):
    return {"output": subprocess.check_output([sys.executable, "-S", "-c", "print(6 * 7)"], text=True).strip()}
