"""The script that installed hook lines start: `python -IS thin.py CLIENT`. It can't move.

Python compiles a script on every start, so the work is in `helper/client.py`, whose bytecode is cached.
"""

import sys

if __name__ == "__main__":
    # With -IS the path holds only the standard library, which must stay first.
    sys.path.append(__file__.rsplit("/", 2)[0])
    from reran.helper import client

    if sys.argv[1:2] == ["--serve"]:
        client.find_installed_packages()
        from reran.helper.server import serve

        serve(sys.argv[2])
    client.main("".join(sys.argv[1:2]))
