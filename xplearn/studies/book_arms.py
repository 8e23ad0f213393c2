"""`xplearn gaia` and `xplearn adventure` build studies, with the settings that the book and the JitRL paper have."""

from typing import Any

GAIA_RUN = "gaia-explore"
"""A run of `xplearn gaia` has this name."""
PER_PROMPT = 5
"""The book gives a task at most this many experiences."""


def gaia_study(methods: list[str]) -> dict[str, Any]:
    """Return the table of a study that learns as the book's Experiment 8-1 does. It still lacks its slices."""
    table: dict[str, Any] = {"kind": "study", "environment": "gaia", "methods": methods, "unaided": True}
    if "summaries" in methods:
        table |= {
            "retrieval": {"mode": "both"},
            "settings": {"summaries": {"per_prompt": PER_PROMPT, "shows_answer": False}},
        }
    return table


def adventure_study(game: str, episodes: int, max_steps: int) -> dict[str, Any]:
    """Return the table of a study in which JitRL plays one game again and again."""
    table = {"kind": "study", "environment": game, "methods": ["jitrl"], "same_game": True}
    return table | {"episodes": episodes, "max_steps": max_steps}


def adventure_arms(study: dict[str, Any], compare: bool = False) -> dict[str, dict[str, Any]]:
    if not compare:
        return {"agent": study}
    return {"memory": study | {"against": "static"}, "static": study | {"memory": False}}
