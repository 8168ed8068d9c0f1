"""Whether a project has changed.

`marks.py` proves that nothing was written since a moment, and costs nothing at that moment. `snapshots.py`
fingerprints content, with a stat cache. `gitstate.py` fingerprints git's own records.
"""
