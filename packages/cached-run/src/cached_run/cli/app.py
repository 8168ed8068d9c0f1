"""The command line for people."""

from cached_run import __version__
from cached_run.cli import clean, doctor, explain, init, run, schema, stats
from reran_core.console import new_app

_ENDS_WITH_A_COMMAND = {"allow_interspersed_args": False}

app = new_app("cached-run", __version__, "Never run the same check twice for the same source state.")

for with_command in (run.run, explain.explain):
    app.command(rich_help_panel="Run checks", context_settings=_ENDS_WITH_A_COMMAND)(with_command)
for setting_up in (init.init, init.uninstall, doctor.doctor, schema.schema, run.hook):
    app.command(rich_help_panel="Set up")(setting_up)
for keeping in (stats.stats, clean.clean):
    app.command(rich_help_panel="The cache")(keeping)
