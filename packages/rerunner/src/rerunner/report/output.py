"""Printing a review in the format that was asked for."""

from enum import StrEnum

from rerunner.report.build import build_report
from rerunner.report.escape import json_text
from rerunner.report.terminal import print_report
from rerunner.review.result import Review


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"


def print_review(review: Review, output: Format) -> int:
    """Returns the exit status."""
    match output:
        case Format.TEXT:
            print_report(build_report(review))
        case Format.MARKDOWN:
            from rerunner.report.markdown import markdown

            print(markdown(build_report(review)), end="")
        case _:
            from rerunner.report.data import review_data, sarif_data

            print(json_text(review_data(review) if output is Format.JSON else sarif_data(review)))
    return int(review.blocked)
