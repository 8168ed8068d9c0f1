"""The text of `--help`. typer's own shows Python's types, and breaks words at hyphens."""

import inspect
import re
import shutil
import textwrap
from typing import Any

from typer.core import TyperCommand, TyperGroup

_WIDEST = 100
_NAME_COLUMN = 26
_TYPE = re.compile(r" ?<(?:list\[)?(.*?)\]?>(?:\.\.\.)?")
_RANGE = re.compile(r"(?:(\d+)<=x<=(\d+)|x>=(\d+))(?=\]$)")


class PlainCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [param for param in self.params if param.param_type_name == "argument"]
        names = {_argument_name(each): each.required for each in arguments}
        return ["[OPTIONS]", *(name if is_required else f"[{name}]" for name, is_required in names.items())]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write(_help(self, ctx, []))


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        shown = {name: each for name, each in self.commands.items() if not each.hidden}
        commands = [(name, _paragraphs(each.help)[0]) for name, each in shown.items()]
        formatter.write(_help(self, ctx, commands))


def _help(command: PlainCommand | PlainGroup, ctx: Any, commands: list[tuple[str, str]]) -> str:
    sections: dict[str, list[tuple[str, str]]] = {"Commands": commands, "Arguments": [], "Options": []}
    for param in command.get_params(ctx):
        if record := param.get_help_record(ctx):
            if param.param_type_name == "argument":
                sections["Arguments"].append((_argument_name(param), getattr(param, "help", None) or ""))
            else:
                text = _RANGE.sub(_range_in_words, record[1])
                sections["Options"].append((_TYPE.sub(_value_name, record[0]), text))
    usage = " ".join(["Usage:", ctx.command_path, *command.collect_usage_pieces(ctx)])
    blocks = [_wrapped(text) for text in (usage, *_paragraphs(command.help))]
    blocks += ["\n".join([f"{title}:", *_table(rows)]) for title, rows in sections.items() if rows]
    return "\n\n".join(blocks)


def _argument_name(param: Any) -> str:
    name = str(param.metavar or param.name.upper())
    return f"{name}..." if param.nargs != 1 and not name.endswith("...") else name


def _value_name(found: re.Match[str]) -> str:
    """An option's choices, or a word for its value."""
    return f" {found[1]}" if "|" in found[1] else " VALUE"


def _range_in_words(found: re.Match[str]) -> str:
    return f"at least {found[3]}" if found[3] else f"{found[1]} to {found[2]}"


def _paragraphs(text: str | None) -> list[str]:
    return inspect.cleandoc(text or "").split("\n\n")


def _table(rows: list[tuple[str, str]]) -> list[str]:
    column = min(max(len(name) for name, _ in rows) + 4, _NAME_COLUMN)
    lines = []
    for name, text in rows:
        start = f"  {name}  "
        if len(start) > column:
            lines.append(start.rstrip())
            start = ""
        lines.append(_wrapped(text, start.ljust(column)) or start.rstrip())
    return list(filter(None, lines))


def _wrapped(text: str, start: str = "") -> str:
    return textwrap.fill(
        " ".join(text.split()),
        min(shutil.get_terminal_size().columns, _WIDEST),
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )
