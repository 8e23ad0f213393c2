"""Importing this module registers the arms that run a user's function or program, their gates and their summary."""

from xplearn.campaign.kinds import register
from xplearn.campaign.programs import register_program
from xplearn.campaign.summarising import summariser
from xplearn.custom.arm import CustomArm, CustomGate
from xplearn.custom.program import planning
from xplearn.custom.program.arm import CallsRecorded, ProgramArm
from xplearn.custom.summary import summarise

register(CustomArm)
register(ProgramArm)
register_program(ProgramArm, planning)
register(CallsRecorded)
register(CustomGate)
summariser(summarise)
