"""The command line for people. Each command imports what is slow only when it runs."""

from reran import __version__
from reran.cli import allow_tests, clean, doctor, explain, gain, init, mcp, plumbing, replay, show, stop
from reran_core.console import new_app, run_app

_ENDS_WITH_A_COMMAND = {"allow_interspersed_args": False}

app = new_app("reran", __version__, "Keep repeats and log noise out of a coding agent's context.")

for setting_up in (init.init, init.uninstall, doctor.doctor, allow_tests.allow_tests):
    app.command(rich_help_panel="Set up")(setting_up)
app.command(rich_help_panel="Look")(gain.gain)
app.command(rich_help_panel="Look")(replay.replay)
app.command(rich_help_panel="Look")(show.show)
app.command(rich_help_panel="Look", context_settings=_ENDS_WITH_A_COMMAND)(explain.explain)
app.command(rich_help_panel="For clients")(plumbing.hook)
app.command(rich_help_panel="For clients", context_settings=_ENDS_WITH_A_COMMAND)(plumbing.run)
app.command(rich_help_panel="For clients", context_settings=_ENDS_WITH_A_COMMAND)(mcp.mcp)
app.command(rich_help_panel="Tidy up")(clean.clean)
app.command(rich_help_panel="Tidy up")(stop.stop)


def main() -> None:
    run_app(app)
