"""Seeing every path and address that a run uses, on Linux and without privileges.

A seccomp filter stops the command at each system call that names one, and a second process notes it with
ptrace. The command stays our own child, and all its other calls go at full speed.

session.py    starting a command under the tracer, and taking the report
calls.py      the system calls that matter, and the filter that stops at them
tracer.py     the process that answers each stop
processes.py  what `/proc` says of the stopped process
sockets.py    the addresses that it binds and calls
report.py     what it saw
states.py     how a path stands, at the run's first touch and at a later hit
"""
