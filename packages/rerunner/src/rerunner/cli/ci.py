import typer

from reran_core.errors import UserError
from rerunner.cli.options import Json, Output
from rerunner.git import repository_root
from rerunner.report.build import build_report
from rerunner.report.output import Format, print_review


def ci(output: Output = Format.TEXT, as_json: Json = False) -> None:
    """In GitHub Actions or GitLab CI: review the change, keep one comment on it, and set a status.

    Exit status: 0 clean, 1 blocked, 2 could not run.
    """
    # Imported here, so that `--help` doesn't wait for an HTTP client.
    from rerunner.ci.events import detect_event
    from rerunner.ci.job import review_job
    from rerunner.ci.publish import publish, publishing_failure

    event = detect_event()
    if event is None:
        problem = "this is neither GitHub Actions nor GitLab CI"
        raise UserError(problem, remedy="Anywhere else, run `rerunner diff --base REF`.")
    with publishing_failure(event):
        review = review_job(repository_root(), event)
    status = print_review(review, Format.JSON if as_json else output)
    publish(build_report(review), event)
    raise typer.Exit(status)
