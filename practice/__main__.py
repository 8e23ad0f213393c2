from practice.build import build
from xplearn.envs.gaia.dataset import PRACTICE

build(PRACTICE)
