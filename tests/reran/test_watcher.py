from reran.watcher import Watcher
from tests.support.agent_shell import wait_until


def test_the_watcher_names_changed_files_and_warms_after_them(project):
    watcher, warmed, root = Watcher(), [], str(project.path)
    watcher.watch(root, lambda: warmed.append(True))
    try:
        wait_until(lambda: str(project.write("app.py", "new")) in watcher.suspects(root))
        wait_until(lambda: warmed)
    finally:
        watcher.close()
