"""JSON in and out, and files that appear whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from knnflow.errors import UserError


def read_json(path: Path) -> Any:
    """Read a JSON file."""
    return json.loads(path.read_bytes())


def read_json_or_none(path: Path) -> Any:
    """Read a JSON file that may be missing or damaged."""
    try:
        return read_json(path)
    except (OSError, ValueError):
        return None


def write_json(path: Path, content: Any) -> None:
    """Write strict JSON."""
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the writing succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as staging:
            yield Path(staging) / path.name
            (Path(staging) / path.name).replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None
