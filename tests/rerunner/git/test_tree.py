"""Looking up paths in a tree."""

from itertools import product

from rerunner.git import CommitTree, open_tree
from tests.support.setups import Link, build


def test_a_path_leads_to_the_same_place_whatever_was_looked_up_before(repo):
    links = {
        "in": Link("a"),
        "a/up": Link(".."),
        "a/gone": Link("x"),
        "a/loop": Link("loop"),
        "out": Link(".."),
    }
    build(repo, {"a/f": "x"} | links)
    names = ["a", "f", "in", "up", "gone", "loop", "out", "..", ""]
    paths = ["/".join(steps) for count in (1, 2, 3) for steps in product(names, repeat=count)]
    with open_tree(repo.path) as parents_first, open_tree(repo.path) as children_first:
        expected = {path: children_first.resolve(path) for path in reversed(paths)}
        assert {path: parents_first.resolve(path) for path in paths} == expected
        assert parents_first.resolve("in/up/in/f").path == "a/f"


def test_a_commit_that_reads_through_the_working_tree_keeps_its_own_content(repo):
    files = {"same": "a", "edited": "b", "gone": "c", "linked": "same"}
    build(repo, files)
    commit = repo.commit()
    build(repo, {"edited": "B", "gone": None, "linked": Link("same")})
    with CommitTree(str(repo.path), commit) as tree, open_tree(repo.path) as checkout:
        tree.read_through(checkout)
        assert {name: tree.read(name).decode() for name in files} == files
