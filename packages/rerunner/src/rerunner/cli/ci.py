"""The commands for CI: `init` writes the workflow, and `ci` is what that runs."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from reran_core.errors import UserError
from reran_core.files import write_atomically
from rerunner.ci import starter
from rerunner.ci.connect import with_target_branch
from rerunner.ci.events import CiEvent, detect_event
from rerunner.ci.gitlab import PROTECTED_VARIABLES
from rerunner.ci.history import fetch_history
from rerunner.ci.publish import publish, publishing_failure
from rerunner.ci.starter import PLACEHOLDER, CodeHost
from rerunner.cli.options import Format, Json, Output
from rerunner.cli.probe import Probing, print_probe
from rerunner.cli.review import print_review
from rerunner.file_names import SUITE_FILE
from rerunner.git import Tree, open_tree, repository_root
from rerunner.git.refs import find_base
from rerunner.probe.job import probe_review
from rerunner.report.build import build_report
from rerunner.report.probes import probe_report
from rerunner.review.gitlab_pipeline import PIPELINE_FILE, read_pipeline
from rerunner.review.review import Review, review_change, review_tree

Host = Annotated[CodeHost | None, typer.Option("--host", help="Default: the one that `origin` is on.")]
Source = Annotated[
    str | None,
    typer.Option(
        "--source",
        metavar="URL[@REF]",
        help="The git address that CI installs rerunner from. Default: where this copy came from.",
    ),
]
Runs = Annotated[bool, typer.Option("--runs", help="Write the workflow that also runs the suite's tasks.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing workflow. The suite always stays.")]

_OWN_PIPELINE = (
    "outside the stage `.post`, this job can cause a pipeline that lacks your own jobs, and failing code"
    " could merge on it. `rerunner init --force` writes the job anew."
)


def ci(probe: Probing = False, output: Output = Format.TEXT, as_json: Json = False) -> None:
    """In GitHub Actions or GitLab CI: review the change, keep one comment on it, and set a status.

    Exit status: 0 clean, 1 blocked, 2 could not run.
    """
    event = detect_event()
    if event is None:
        problem = "this is neither GitHub Actions nor GitLab CI"
        raise UserError(
            problem, remedy=f"Anywhere else, run `rerunner {'probe' if probe else 'diff'} --base REF`."
        )
    with publishing_failure(event):
        review = _review_job(repository_root(), event)
        probed = probe_review(repository_root(), review, is_fork=event.fork) if probe else None
    if probed:
        review = probed.review
        print_probe(probed, Format.JSON if as_json else output)
    else:
        print_review(review, Format.JSON if as_json else output)
    publish(probe_report(probed) if probed else build_report(review), event)
    stage = os.environ.get("CI_JOB_STAGE", ".post")
    if event.name == "merge_request_event" and stage not in (".pre", ".post"):
        print(f"rerunner: warning: {_OWN_PIPELINE}", file=sys.stderr)
    raise typer.Exit(int(review.blocked))


def _review_job(root: str, event: CiEvent) -> Review:
    """An event with nothing to compare with, such as a schedule, has its whole tree judged."""
    event = with_target_branch(event)
    fetch_history(root, event)
    if event.base is None:
        with open_tree(root, event.head) as tree:
            return review_tree(tree)
    return review_change(root, find_base(root, event.base, event.head), event.head)


def init(
    host: Host = None, source: Source = None, runs: Runs = False, probe: Probing = False, force: Force = False
) -> None:
    """Write the CI workflow and a starter rerunner.toml."""
    root = Path(repository_root())
    source = source or starter.installed_source()
    with open_tree(root) as tree:
        host = host or starter.likely_host(tree)
        probed = starter.probed_agents(tree) if probe else ()
        suite = starter.suite_of(tree, probed) if runs or probe else None
        files = {
            host.workflow: starter.workflow_text(host, source, suite if runs else None, probed),
            SUITE_FILE: starter.suite_text(tree, probed),
        }
        gitlab_lines = _lines_to_add(tree, host.workflow) if host is CodeHost.GITLAB else ""
    for name in files:
        if not Path(os.path.realpath(root / name)).is_relative_to(os.path.realpath(root)):
            raise UserError("a link leads this out of the repository", remedy="Remove the link.", file=name)
    written = [
        name
        for name, text in files.items()
        if _write(root, name, text, replace=force and name == host.workflow)
    ]
    if suite and (suite.program or "").startswith(("/", "~")) and (probe or not suite.sandbox.container):
        print(f"\nWarning: `program` in {SUITE_FILE} is a path of this machine, so the job fails without it.")
        print("Remove it, and put its folder on your PATH. The workflow installs the client on its own PATH.")
    if PLACEHOLDER.encode() in (root / host.workflow).read_bytes():
        print(f"\nIn {host.workflow}, replace {PLACEHOLDER} with rerunner's git address.")
        print(f"Or add --force{'' if source else ' --source URL'}, which writes that file anew.")
    if host is CodeHost.GITLAB:
        print(gitlab_lines, end="")
        print("\nFor the comment, add a masked CI/CD variable GITLAB_TOKEN with the `api` scope.")
        if runs:
            print(f"The top of {host.workflow} says how to add it and the model's key.")
        print(PROTECTED_VARIABLES)
    if not probe:
        print("\nWith --probe, CI also asks the real client whether your guards hold. That takes no key.")
    elif host is CodeHost.GITLAB:
        print("\nThe probe needs a runner on which bubblewrap works, such as a privileged one.")
    if written:
        print(f"\nCommit {', '.join([*written, PIPELINE_FILE] if gitlab_lines else written)}.", end="")
    is_gitlab = host is CodeHost.GITLAB
    require = 'Turn on "Pipelines must succeed"' if is_gitlab else "Make the job a required check"
    print(f"\n{require}, and list {SUITE_FILE} in CODEOWNERS.")


def _lines_to_add(tree: Tree, workflow: str) -> str:
    """What a person must put in the project's own pipeline. Writing it could displace another pipeline."""
    include = f"include:\n  - local: {workflow}\n"
    if not tree.entry(PIPELINE_FILE):
        return (
            f"\nThere is no {PIPELINE_FILE}. If Auto DevOps or another file defines your pipeline, add the "
            f"`include` there.\nIf you have none, save this as {PIPELINE_FILE}. rerunner's job joins "
            f'pipelines, and starts none.\n\n{include}\nuntil-there-is-a-job:\n  script: "true"\n'
        )
    with contextlib.suppress(UserError):
        if workflow in read_pipeline(tree).files:
            return ""
    return f"\nAdd this to {PIPELINE_FILE}, below the `---` if it has one:\n\n{include}"


def _write(root: Path, name: str, text: str, *, replace: bool) -> bool:
    file = root / name
    if os.path.lexists(file) and not replace:
        differs = name != SUITE_FILE and file.read_bytes() != text.encode()
        print(f"Kept {name}" + (", which differs; --force replaces it." if differs else "."))
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, text.encode())
    print(f"Wrote {name}.")
    return True
