"""Importing this module registers the book's kinds of arm, their gates and their summary."""

from xplearn.book import in_context, playing, q_learning, summary
from xplearn.book.sweep.arm import SweepArm
from xplearn.campaign.episodic import EpisodeCounts, FewFailures
from xplearn.campaign.kinds import register
from xplearn.campaign.summarising import summariser

register(q_learning.QLearningArm)
register(in_context.InContextArm)
register(SweepArm)

register(EpisodeCounts)
register(FewFailures)
register(playing.SameWorld)
register(playing.UnseenWorlds)
register(in_context.FirstAttempt)
register(in_context.NoParserFallback)
register(in_context.OneReplyPerAction)

summariser(summary.summarise)
