"""Logs without their noise. Only lines known to be noise go; every other line stays, in order."""

from reran_core.digest.digesting import digest
from reran_core.digest.lines import is_alarming, strip_ansi
from reran_core.digest.model import Digest, Elided, headline, marker, render
from reran_core.digest.regrouping import regroup, ungroup

__all__ = [
    "Digest",
    "Elided",
    "digest",
    "headline",
    "is_alarming",
    "marker",
    "regroup",
    "render",
    "strip_ansi",
    "ungroup",
]
