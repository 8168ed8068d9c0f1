"""What several commands need from their options and their surroundings."""

import os

from reran.store.home import data_folder
from reran.store.project import ProjectData
from reran_core.errors import UserError
from reran_core.state.roots import project_root
from reran_core.units import parse_duration


def this_project() -> ProjectData:
    return ProjectData(data_folder(os.environ), project_root(os.getcwd()))


def seconds_in(option: str, text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise UserError(f"{option}: {error}") from None
