"""Arbitrary text for the loaders' parsers."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

reuses_repo = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


def made_of(*pieces, most=20):
    return st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=most).map("".join)


prose = made_of(
    *"@`#*_[]()<>\\ \n\r\t\0/.~|-", "@a.md", "@../", "@/", "```", "<!--", "-->", "\n\n", "- ", "    "
)
yaml = made_of(
    *":-[]{}*&!|>'\"#,?% \n\t", "paths: ", "name: ", "description: ", "globs: ", "\n  - ", "&a ", "*a", "---"
)
globs = made_of(*"*?[]{},!^-/\\ab.", "**", "**/", "/**")
