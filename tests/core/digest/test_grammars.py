"""Grammars on short written samples: tools that need a service, and forms that the recorded logs lack."""

import pytest

from reran_core.digest import digest, render


def many(line):
    return "".join(line.replace("@", str(number)) + "\n" for number in range(1, 26))


_REFRESH = "Refreshing checks status every 10 seconds. Press Ctrl+C to quit.\n"
# The log, the start of its summary, a text that must go, and one that must stay.
SAMPLES = {
    "apt": (
        "Reading package lists...\n" + many("Preparing to unpack .../lib@.deb ...") + "E: Unable to fetch\n",
        "output of apt", "lib7.deb", "E: Unable to fetch",
    ),
    "kotlin": (
        many("> Task :m@:compileKotlin UP-TO-DATE") + "> Task :app:compileKotlin FAILED\n"
        "e: file:///app/Main.kt:3:5 Unresolved reference 'x'.\nBUILD FAILED in 2s\n",
        "gradle: build failed in 2s", ":m7:", "Main.kt:3:5",
    ),
    "biome": (
        "Checked 4 files in 3ms. No fixes applied.\nFound 2 errors.\n", "biome: 2 errors", None, "Found 2",
    ),
    "docker": (
        many("#@ [build @/25] COPY a b\n#@ CACHED") + "#26 [test] RUN x\n#26 0.31 x: not found\n",
        "docker: 25 steps done", "COPY", "#26 [test] RUN x\n#26 0.31 x: not found",
    ),
    "gh": (
        _REFRESH + many("job-@\tpending\t0\tlink")
        + _REFRESH + "job-1\tfail\t9s\tlink\njob-2\tpass\t3s\tlink\n",
        "gh: 2 refreshes", "pending", "job-1\tfail\t9s\tlink\njob-2\tpass",
    ),
    "github actions": (
        many("[command]/usr/bin/git config --local a.b @") + "##[error]Process completed with exit code 1.\n",
        "GitHub Actions: 1 error", "git config", "##[error]",
    ),
    "go modules": (many("go: downloading example.org/m@ v1.0.0") + "done\n", "go: 25 module", "m7", "done"),
    "golangci-lint": (
        "a.go:3:1: unused (unused)\n1 issues:\n* unused: 1\n", "golangci-lint: 1 issue", None, "a.go:3",
    ),
    "lint-staged": (
        "[STARTED] Preparing lint-staged...\n" + many("[COMPLETED] task @") + "[FAILED] eslint\n",
        "output of lint-staged", "task 7", "[FAILED] eslint",
    ),
    "maven": (
        many("Downloaded from central: https://example.org/@.pom (2 kB at 9 kB/s)")
        + "[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 1\n[INFO] BUILD FAILURE\n",
        "maven: 3 passed, 1 failed, 1 skipped", "7.pom", "BUILD FAILURE",
    ),
    "nextest": (
        many("        PASS [   0.004s] shop case_@") + "        FAIL [   0.010s] shop bad\nleft: 1\n"
        "     Summary [   0.120s] 26 tests run: 25 passed, 1 failed, 0 skipped\n",
        "nextest: 25 passed, 1 failed", "case_7", "left: 1",
    ),
    "playwright": (
        "Running 26 tests using 2 workers\n" + many("  ✓  @ [chromium] › a.spec.ts:@:1 › opens (1s)")
        + "  1) [chromium] › b.spec.ts:3:1 › pays ───\n    Timeout 5000ms\n  1 failed\n  25 passed (9.1s)\n",
        "playwright: 25 passed, 1 failed", "opens", "Timeout 5000ms",
    ),
    "pre-commit": (
        many("hook @" + "." * 40 + "Passed") + "types" + "." * 40 + "Failed\n- exit code: 1\n",
        "pre-commit: 25 passed, 1 failed", "hook 7", "- exit code: 1",
    ),
    "prettier": (many("src/f@.ts 3ms (unchanged)") + "src/new.ts 9ms\n", "prettier: 25", "f7", "new.ts"),
    "tap": (
        "1..26\n" + many("ok @ adds") + "not ok 26 divides\n# line 9\n",
        "TAP: 25 passed, 1 failed", "adds", "not ok 26 divides\n# line 9",
    ),
    "tsup": (
        many("ESM dist/f@.js 1.20 KB") + "ESM ⚡️ Build success in 9ms\nDTS Build error\n",
        "tsup: 25 files written", "f23.js", "DTS Build error",
    ),
}  # fmt: skip


@pytest.mark.parametrize("tool", SAMPLES)
def test_noise_goes_and_the_rest_stays(tool):
    log, summary, gone, kept = SAMPLES[tool]
    found = digest(log, exit_status=1)
    assert found.summary.startswith(summary)
    assert kept in render(found, 1)
    assert gone is None or gone not in render(found, 1)
