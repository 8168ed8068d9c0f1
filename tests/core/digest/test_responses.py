import json

import pytest

from reran_core.digest import digest

ITEMS = [{"id": number, "name": f"item {number}", "tags": ["a"]} for number in range(500)]


def gist_of(text, programs=("curl",), status=0):
    found = digest(text, programs=programs, exit_status=status)
    return found and json.loads(found.body[0].gist.partition(": ")[2])


@pytest.mark.parametrize("indent", [None, 2])
def test_large_json_keeps_its_shape_and_first_items(indent):
    gist = gist_of(json.dumps({"items": ITEMS, "next": "abc"}, indent=indent))
    assert gist == {"items": [*ITEMS[:3], "[+497 items elided]"], "next": "abc"}


@pytest.mark.parametrize("trouble", [{"status": "failed"}, {"errors": ["x"]}, {"a": [{"warning": 1}]}])
def test_an_item_that_reports_trouble_stays(trouble):
    assert gist_of(json.dumps([*ITEMS, trouble]))[-2:] == ["[+497 items elided]", trouble]


@pytest.mark.parametrize(
    ("text", "programs", "status"),
    [
        (json.dumps(ITEMS[:20]), ["curl"], 0),
        (json.dumps(ITEMS), ["cat"], 0),
        (json.dumps(ITEMS), ["curl", "jq"], 0),
        (json.dumps(ITEMS), ["curl"], 22),
        (json.dumps(ITEMS)[:-9] + "]", ["curl"], 0),
        (json.dumps(ITEMS).replace('"id": 0', '"id": 0.10000000000000000001'), ["curl"], 0),
        (json.dumps(ITEMS).replace('"id": 0', '"id": 0, "id": 1'), ["curl"], 0),
        (json.dumps([*ITEMS, "so: TypeError: x"]), ["curl"], 0),
        ("[" * 9000 + "]" * 9000, ["curl"], 0),
    ],
    ids=["small", "a file", "chosen by jq", "failed", "cut", "long number", "repeated key", "error", "deep"],
)
def test_other_json_stays_raw(text, programs, status):
    assert gist_of(text, programs, status) is None


def test_a_github_response_keeps_every_item_and_all_its_text():
    links = {
        f"{name}_url": f"https://api.github.com/users/ada/{name}" for name in ("repos", "gists", "events")
    }
    user = {"login": "ada", "id": 1, "node_id": "U", "gravatar_id": "", **links}
    comments = [{"id": n, "node_id": "C", "user": user, "body": f"remark {n} " * 9} for n in range(30)]
    assert gist_of(json.dumps(comments), ["gh"]) == [
        {"id": each["id"], "user": {"login": "ada", "id": 1}, "body": each["body"]} for each in comments
    ]
