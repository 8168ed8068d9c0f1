"""What several commands need from their surroundings."""

import os

from reran.store.home import data_folder
from reran.store.project import ProjectData
from reran_core.state.roots import project_root


def this_project() -> ProjectData:
    return ProjectData(data_folder(os.environ), project_root(os.getcwd()))
