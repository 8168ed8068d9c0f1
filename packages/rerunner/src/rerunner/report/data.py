"""A review as JSON, and as SARIF for code scanning."""

from collections import Counter
from urllib.parse import quote

from rerunner import __version__
from rerunner.report.escape import one_line
from rerunner.review.findings import CHECKS, Finding, digest
from rerunner.review.review import Review

JSON_VERSION = 1


def review_data(review: Review) -> dict[str, object]:
    """The review as plain values. Print them with `json_text` and the review's secrets."""
    return {
        "version": JSON_VERSION,
        "blocked": review.blocked,
        "relevant": review.relevant,
        "base": review.base,
        "head": review.head,
        "agents": list(review.agents),
        "loosened": list(review.loosened),
        "findings": [_finding(finding) for finding in review.findings],
        "fixed": [_finding(finding) | {"new": False, "blocks": False} for finding in review.fixed],
        "changes": [change._asdict() for change in review.changes],
        "texts": [text._asdict() for text in review.texts],
        "start_tokens": [tokens._asdict() for tokens in review.tokens],
    }


def _finding(finding: Finding) -> dict[str, object]:
    fields = finding._asdict()
    del fields["subject"]
    return {"id": finding.id, "severity": finding.severity, "blocks": finding.blocks, **fields}


def sarif_data(review: Review) -> dict[str, object]:
    rules = [
        {"id": name, "shortDescription": {"text": title}, "defaultConfiguration": {"level": severity}}
        for name, (severity, title) in CHECKS.items()
    ]
    seen: Counter[str] = Counter()
    results = []
    for finding in review.findings:
        # Even a hash of a secret would let someone test guesses at it.
        identity = f"{finding.id} {finding.file} {'' if finding.id == 'secret' else finding.subject}"
        seen[identity] += 1
        result = _result(review.secrets.mask_all(finding)) | {
            "partialFingerprints": {"rerunner/v1": f"{digest(identity)}:{seen[identity]}"}
        }
        if review.base is not None:
            result["baselineState"] = "new" if finding.new else "unchanged"
        results.append(result)
    driver = {"name": "rerunner", "version": __version__, "rules": rules}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    }


def _result(finding: Finding) -> dict[str, object]:
    region = {"startLine": finding.line} | ({"startColumn": finding.column} if finding.column else {})
    artifact = {"uri": quote(finding.file, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    text = " ".join(map(one_line, (finding.message, finding.effect, finding.remedy)))
    # In SARIF's plain text, brackets can make a link and braces a placeholder.
    escapes = {"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    result: dict[str, object] = {
        "ruleId": finding.id,
        "ruleIndex": list(CHECKS).index(finding.id),
        "level": finding.severity,
        "message": {"text": text.translate(str.maketrans(escapes))},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }
    if finding.waiver is not None:
        result["suppressions"] = [{"kind": "external", "justification": one_line(finding.waiver)}]
    return result
