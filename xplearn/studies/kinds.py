"""Importing this module registers the study arm, its gates and its summary."""

from xplearn.campaign.kinds import register
from xplearn.campaign.programs import register_agent_check
from xplearn.campaign.summarising import summariser
from xplearn.studies import gates
from xplearn.studies.agent_check import open_agent_check
from xplearn.studies.arm import StudyArm
from xplearn.studies.summary import summarise

register(StudyArm)
register_agent_check(StudyArm, open_agent_check)

register(gates.AdviceReachesTasks)
register(gates.NoQuestionFromWeb)
register(gates.NoTaskInStore)
register(gates.OnlyExperienceDiffers)
register(gates.OnlyMemoryDiffers)
register(gates.StoreUnchanged)
register(gates.TrialsRan)
register(gates.UsableReplies)

summariser(summarise)
