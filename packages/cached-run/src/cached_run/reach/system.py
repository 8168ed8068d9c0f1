"""What a traced run learnt of the system itself: its settings, and the options of its mounts.

None of these has a time that tells of a change.
"""

import os
import re
from collections.abc import Collection, Iterator
from glob import glob

from cached_run.tracing.report import READS, Trace
from cached_run.tracing.states import KIND, MOUNT, NAMES, TEXT
from reran_core.state.roots import ancestors
from reran_core.state.timestamps import read_mounts

# All but a process's own files and the machine's load. A gauge that this doesn't know only costs hits.
_SETTING = re.compile(
    r"""(?x) /proc/(?! (?:\d+|self|thread-self|net|pressure)\b | (?:cpuinfo|meminfo|loadavg|stat|uptime)$ ).+
    | /sys/(?! .* (?: cur_freq | [./](?:current|stat|usage\w*|(?:mem|num|vm)(?:info|astat|stat)) )$ ).+"""
)


def system_depths(trace: Trace, real_paths: Collection[str]) -> Iterator[tuple[str, int]]:
    """Each path that is to count, with its depth."""
    for path, touch in trace.touches.items():
        if _SETTING.fullmatch(path):
            yield path, NAMES if touch.names else TEXT if touch.ways & READS else KIND
    if any(address.host for address in trace.bound | trace.called):
        # The system goes by these itself, as when it chooses a port.
        yield from ((path, TEXT) for path in glob("/proc/sys/net/ipv[46]/*") + glob("/proc/sys/net/core/*"))
    folders = {each for folder in {*map(os.path.dirname, real_paths)} for each in ancestors(folder)}
    # The dot keeps a mount apart from its folder, which may count at another depth.
    yield from ((f"{point}/.", MOUNT) for point in folders.intersection(read_mounts()))
