"""Starts a layer: `python launch.py MODULE WORDS...`. One that can't load gives way to the command."""

import os
import sys


def main(module: str, words: list[str]) -> int:
    try:
        from reran_core.dispatch.protocol import parse_call

        layer = __import__(module, fromlist=["main"]).main
    except Exception:
        import signal

        # As `process.inherited_environment` does, which may be the very thing that can't load.
        for hidden in [name for name in os.environ if name.startswith("__WRAP_")]:
            name, value = hidden.removeprefix("__WRAP_"), os.environ.pop(hidden)
            os.environ.pop(name, None)
            os.environ.update({name: value[1:]} if value else {})
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        os.execv("/bin/sh", ["sh", "-c", 'exec "$0" "$@"', *words[2 + int(words[1]) :]])
    return int(layer(parse_call(words)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
