from practice.build import build
from xplearn.gaia.dataset import PRACTICE

build(PRACTICE)
