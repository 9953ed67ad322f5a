import shutil

import pytest
from filelock import FileLock
from studies import CHECKOUT, SNAKEMAKE, command, small_study, succeeded, write_config


def run_once(tmp_path_factory, worker_id, name, prepare):
    """Run a study once for all of pytest's workers, and give its folder."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / name
    with FileLock(f"{folder}.lock"):
        if not (folder / "finished").exists():
            folder.mkdir(exist_ok=True)
            arguments = prepare(folder)
            succeeded(command(folder, SNAKEMAKE, "-s", CHECKOUT / "Snakefile", "-c2", *arguments))
            (folder / "finished").touch()
    return folder


@pytest.fixture(scope="session")
def wisconsin_results(tmp_path_factory, worker_id):
    """The results of the whole built-in study. Tests must not change them."""
    return run_once(tmp_path_factory, worker_id, "wisconsin", lambda folder: []) / "results"


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory, worker_id):
    """The folder of `small_study`, with its tables made. Copy it to change it."""

    def prepare(folder):
        write_config(folder, small_study(folder))
        return ["tables"]

    return run_once(tmp_path_factory, worker_id, "small", prepare)


@pytest.fixture
def study(finished_study, tmp_path):
    """A copy of the finished study, in a folder whose name has a space."""
    return shutil.copytree(finished_study, tmp_path / "my study")
