"""The capstone: one function runs a whole campaign, and is scored on the profit that it earns."""

from course_utils.capstone._baselines import Strategy
from course_utils.capstone._brief import Brief, EntryError, Pilot
from course_utils.capstone._scoring import Result, baselines, check, practice, score

__all__ = [
    "Brief",
    "EntryError",
    "Pilot",
    "Result",
    "Strategy",
    "baselines",
    "check",
    "practice",
    "score",
]
