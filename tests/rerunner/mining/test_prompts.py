import pytest

from rerunner.mining.prompts import prompt_flags, prompt_for

DESCRIPTION = """<!-- Thanks for
your pull request! -->
Fixes #12.

An empty list made `mean` divide by zero, see [the report](https://example.com/issues/12) and abc1234.
The fix is `if not values: raise ValueError("empty")`.

```diff
+    if not values:
```

    indented = code

- [x] I have added tests

Co-authored-by: Someone <someone@example.com>
"""


def test_a_prompt_keeps_what_was_wanted_and_loses_how():
    solution = ["    if not values:", '        raise ValueError("empty")']
    assert prompt_for("Reject an empty list", DESCRIPTION.replace("\n", "\r\n"), solution, {}) == (
        "Make this change to the project.\n\nReject an empty list\n\n"
        "An empty list made `mean` divide by zero, see the report and .\n[code left out]"
    )


def test_a_quoted_part_of_the_solution_goes_and_a_name_stays():
    description = "Call `mean()` safely.\nDivide by `len(values) + 1`."
    prompt = prompt_for("Smooth the mean", description, ["def mean():", "x = total / (len(values) + 1)"], {})
    assert prompt.endswith("Call `mean()` safely.\n[code left out]")


@pytest.mark.parametrize(
    ("prompt", "flag"),
    [
        ("An empty list should be refused with an error that says `no values`.", None),
        ("Guard with `math.isclose` so that an empty list says `no values`.", "shares wording with the fix"),
        ("fix: use a guard, so that an empty list says `no values` to us.", "how to fix it"),
        ("An empty list should be refused with some error or other.", "the tests need `no values`"),
        ("Say `no values`", "describe what is wrong"),
    ],
)
def test_a_doubtful_prompt_is_flagged(prompt, flag):
    solution = ["if math.isclose(len(values), 0):", '    raise ValueError("no values")']
    flags = list(
        prompt_flags(prompt, solution, "def mean(values): raise ValueError", 'raises(match="no values")')
    )
    assert [flag in each for each in flags] == ([True] if flag else [])
