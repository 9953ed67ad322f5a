"""Digests of data and code. They go by content, so a file's date changes nothing."""

import hashlib
import json
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^\s*(?:from|import) ([\w.]+)", re.MULTILINE)
_LIBRARIES = {
    "charset_normalizer": "charset-normalizer",
    "jinja2": "jinja2",
    "matplotlib": "matplotlib",
    "numba": "numba",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "python_calamine": "python-calamine",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
}

installed_version = cache(version)


def file_digest(path: Path) -> str:
    """Give the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_digest(content: Any) -> str:
    """Give the SHA-256 of JSON content, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def code_digest(script: Path) -> str:
    """Digest a script with every module of this package that it can import."""
    return json_digest(sorted(_read_source(path)[0] for path in source_files(script)))


def library_versions(script: Path) -> dict[str, str]:
    """Give the version of each library that can change a script's results."""
    imported = {
        name.split(".")[0] for path in source_files(script) for name in _read_source(path)[1]
    }
    return {
        _LIBRARIES[name]: installed_version(_LIBRARIES[name])
        for name in sorted(imported & _LIBRARIES.keys())
    }


@cache
def source_files(script: Path) -> frozenset[Path]:
    """Follow a script's imports through the package. Using Jinja brings in the templates."""
    found, waiting = set(), [script]
    while waiting:
        path = waiting.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
        for name in _read_source(path)[1]:
            if name.startswith("knnflow."):
                waiting.append(PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py"))
            elif name == "jinja2":
                waiting.extend((path.parent / "templates").rglob("*"))
    return frozenset(found)


@cache
def _read_source(path: Path) -> tuple[str, list[str]]:
    # Matching the import lines takes a hundredth of the time that parsing them would.
    text = path.read_text("utf-8")
    return json_digest([path.name, text]), _IMPORT.findall(text)
