"""What a check can reach besides the project's own files. A miss finds it, and a hit only looks at it again.

No tool's format is parsed. Any text that could steer the check is searched for what spells a path, and
whatever lies at such a path counts and is searched in turn. A needless find costs only a hit.

definition.py     the scripts behind a command, and the programs that they start
survey.py         the search, from the command, the environment and the project's text
texts.py          which files hold settings or code
pointers.py       the words in a text that may be paths
file_pointers.py  those of a whole file, with what its code starts and asks for
places.py         following those words
signs.py          what else the texts show that the check does
touched.py        the paths that a traced run used, whatever their names
zones.py          how each of those is to count, by where it lies
alterations.py    which of them no longer stand as the run found them
bytecode.py       where Python's bytecode is not the same as its module
mentions.py       what the code among them shows that it uses, such as a variable that the key leaves out
opened.py         for a run that has no trace, the files that were opened in likely places
bounds.py         which places are the project's, everyone's, or too busy to count
tools.py          the programs' versions and packages
stores.py         the packages that tools keep for all projects
settings.py       the user's own settings for tools and libraries
cargo.py          the builds that cargo may take for this source's
trees.py          the stat signatures of all files below a folder
contents.py       their hashes, for when only a hard link may have come or gone
connections.py    whether the run used a server or a process that it did not start
locks.py          the files that other processes hold
releases.py       tools that would be fetched in their newest release
scanning.py       scanning installed packages while the check runs
exemptions.py     the reports, worktrees and times that a check can be shown not to depend on
changes.py        whether all that was found is still as it was
"""
