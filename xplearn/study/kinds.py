"""Importing this module registers the shipped kinds of arm and their gates."""

from xplearn.campaign.kinds import register
from xplearn.study import in_context, playing, q_learning
from xplearn.study.adventure import arm as adventure_arm
from xplearn.study.adventure import gates as adventure_gates
from xplearn.study.compare import arm as study_arm
from xplearn.study.gaia import arm as gaia_arm
from xplearn.study.gaia import gates as gaia_gates
from xplearn.study.sweep import arm as sweep_arm

register(q_learning.QLearningArm)
register(in_context.InContextArm)
register(adventure_arm.JitrlArm)
register(gaia_arm.GaiaArm)
register(sweep_arm.SweepArm)
register(study_arm.StudyArm)

register(playing.EpisodeCounts)
register(playing.SameWorld)
register(playing.UnseenWorlds)
register(in_context.FirstAttempt)
register(in_context.NoParserFallback)
register(in_context.OneReplyPerAction)
register(adventure_gates.FewFailures)
register(adventure_gates.OnlyMemoryDiffers)
register(gaia_gates.ExperienceReachesTasks)
register(gaia_gates.NoQuestionFromWeb)
register(gaia_gates.NoTaskInStore)
register(gaia_gates.OnlyExperienceDiffers)
register(gaia_gates.StoreUnchanged)
register(gaia_gates.SummariesUsable)
register(gaia_gates.TrialsRan)
register(study_arm.AdviceReachesTasks)
register(study_arm.UsableReplies)
