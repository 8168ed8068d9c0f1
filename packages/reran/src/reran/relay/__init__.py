"""Short answers that no hook can give: in Codex's code mode, and where Codex would cut a long reply.

Before the run, the hook pipes the command into `pipe.py` and leaves an order for it in the temporary folder,
the one place outside the project that the sandbox can write. The order holds a copy of the session's state.
The pipe answers from that copy and leaves the original beside it. After the run, the hook collects the
original and handles the call as usual; the transcript later shows what the model really got.
"""
