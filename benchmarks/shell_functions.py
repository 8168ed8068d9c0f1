"""How well the shell's own look at a line agrees with the classifier, and what it adds to each call.

The input is that of `classifier_survey`. Its commands are only read as text, never run.
"""

import argparse
import gzip
import json
import resource
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from reran_core.dispatch.session import Layer, script
from reran_core.dispatch.triggers import triggers_for_checks
from reran_core.shell import classify

_ASK = """
while IFS= read -r -d '' line; do
  if __wrap_would_show "$line"; then echo shows; else echo "names$(__wrap_choose outer "$line")"; fi
done
"""
_CALLS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Take only every Nth line.")
    options = parser.parse_args()
    with (gzip.open if options.file.suffix == ".gz" else open)(options.file, "rt") as stream:
        lines = [json.loads(row)["command"].replace("\0", "") for row in stream][:: options.every]
    with tempfile.NamedTemporaryFile("w") as file:
        print(script(Layer("outer", "unused"), triggers_for_checks()), file=file, flush=True)
        for what, count in sorted(_tally(file.name, lines).items()):
            print(f"{count:7,}  {what}")
        plain, loaded = (_cpu_ms(f"{start} && eval 'true x'") for start in (":", f". {file.name}"))
    print(f"A call that runs no check: {loaded:.1f} ms of CPU with the script, {plain:.1f} ms without")


def _tally(script_file: str, lines: list[str]) -> Counter[str]:
    given = "".join(f"{line}\0" for line in lines).encode(errors="replace")
    answers = subprocess.check_output(["bash", "-c", f". {script_file}\n{_ASK}"], input=given).splitlines()
    tally: Counter[str] = Counter()
    for line, answer in zip(lines, answers, strict=True):
        verdict = classify(line, cwd="/project", root="/project")
        kind = "check or build" if verdict.has_check or verdict.has_build else "other"
        outcome = {b"shows": "none, since it could show", b"names": "none"}.get(answer, "a function")
        tally[f"{kind if verdict.invocations else 'not understood'}: {outcome}"] += 1
    return tally


def _cpu_ms(code: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for _ in range(_CALLS):
        subprocess.run(["bash", "-c", code], check=True)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000 / _CALLS


if __name__ == "__main__":
    main()
