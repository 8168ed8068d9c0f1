import os

import pytest

from reran.config import Settings, config_file, load_settings, save_setting
from reran_core.errors import UserError
from tests.support.reran import UNCHANGED, configure, data, history, settle, suite


@pytest.mark.parametrize("off", [{"enabled": False}, {"refer": False}, {"exclude": ["cat *"]}])
def test_settings_turn_answers_off(agent, off):
    configure(**off)
    assert agent.bash("cat NOTES.md") == agent.bash("cat NOTES.md")


@pytest.mark.parametrize(
    "line", ["cd . && cat NOTES.md", "X=1 timeout 5 cat NOTES.md | head -50", "echo; /bin/cat NOTES.md"]
)
def test_an_excluded_command_is_not_stored_however_it_is_spelt(agent, line):
    configure(exclude=["cat NOTES.md"])
    assert agent.bash(line) == agent.bash(line)
    assert not [file for file in data().rglob("*") if file.is_file() and b"note_7" in file.read_bytes()]


def test_digests_can_be_turned_off(agent, project):
    configure(digest=False)
    project.write("test_a.py", suite(failing=True))
    assert agent.bash("pytest -v").text.count("PASSED") == 60


def test_the_variable_turns_everything_off(new_session, monkeypatch):
    monkeypatch.setenv("RERAN_DISABLE", "1")
    agent = new_session()
    assert agent.bash("cat NOTES.md") == agent.bash("cat NOTES.md")
    assert not data().exists()
    assert not agent.env_file.read_text()


def test_a_project_turns_off_more_and_nothing_back_on(project):
    configure(digest=False, skip="auto", exclude=["a"])
    project.write(".reran.toml", 'digest = true\nrefer = false\nskip = "always"\nexclude = ["b"]\n')
    expected = Settings(digest=False, refer=False, skip="auto", exclude=("a", "b"))
    assert load_settings(str(project.path), os.environ) == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\nskpi = 'never'", r"\.reran\.toml:2:.*`skip`"),
        ("skip = 'sometimes'", r":1:.*always"),
        ("reach = 'far'", r":1:.*not a size"),
        ("beside_other_hooks = true", r":1:.*a project can't set"),
        ("skip = ", r":1:"),
    ],
)
def test_a_bad_setting_names_its_place(project, text, complaint):
    project.write(".reran.toml", text)
    with pytest.raises(UserError, match=complaint):
        load_settings(str(project.path), os.environ)


def test_a_file_from_windows_works(agent, project):
    project.write(".reran.toml", b'\xef\xbb\xbf# ours\r\nskip = "always"\r\n')
    settle()
    agent.bash("cat NOTES.md")
    seen = agent.bash("cat NOTES.md")
    assert seen.is_skipped
    assert UNCHANGED in seen.text


def test_saving_a_setting_keeps_comments():
    configure()
    with open(config_file(os.environ), "w") as file:
        file.write('# mine\nskip = "auto"  # for now\n')
    with open(save_setting("skip", "never", env=os.environ)) as file:
        assert file.read() == '# mine\nskip = "never"  # for now\n'


@pytest.mark.parametrize("ending", ["", "; exit 1"])
def test_an_excluded_command_is_counted_and_none_of_its_text_is_stored(agent, stub, ending):
    configure(exclude=["vault *"])
    stub("vault", f"echo stored in hunter2.txt{ending}")
    agent.bash("cd . && vault kv put hunter2.txt password=hunter2")
    assert [(each["command"], each["left_alone"]) for each in history()] == [("(excluded)", "excluded")]
    files = [file.read_bytes() for file in data().rglob("*") if file.is_file()]
    assert not [file for file in files if b"hunter2" in file or b"vault" in file]
