"""The package as users install it, run outside the checkout. `make test-install` runs this."""

import sys

import pytest
from studies import CHECKOUT, command, succeeded, summary_of

pytestmark = pytest.mark.install


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    environment = tmp_path_factory.mktemp("install") / "my environment"
    succeeded(command(".", sys.executable, "-m", "venv", environment))
    return environment / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_the_study_in_an_empty_folder(source, tools, tmp_path):
    pip = (tools / "python", "-m", "pip")
    if source == "wheel":
        succeeded(command(tmp_path, *pip, "wheel", "--no-deps", CHECKOUT))
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{CHECKOUT.as_uri()}"
    command(tmp_path, *pip, "uninstall", "--yes", "knnflow")
    succeeded(command(tmp_path, *pip, "install", "-c", CHECKOUT / "constraints.txt", package))
    study = tmp_path / "my study"
    study.mkdir()
    installed = set(tools.parent.glob("lib/*/site-packages/knnflow/**/*"))

    run = succeeded(command(study, tools / "knnflow", "run"))

    assert "Hold-out error" in run.stdout
    assert summary_of(study / "results")["rows"] == 569
    assert (study / "results/report.html").exists()
    assert any(path.match("bundle/profiles/slurm/config.yaml") for path in installed)
    assert set(tools.parent.glob("lib/*/site-packages/knnflow/**/*")) == installed
