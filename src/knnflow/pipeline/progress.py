"""A progress bar that counts splits, since they are where a long run's time goes.

It reads the results folder, so it follows jobs on a cluster as well as local ones.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TextIO

from tqdm import tqdm

from knnflow.config.study import Config
from knnflow.pipeline.job import PROGRESS
from knnflow.pipeline.stages import CHUNKED, chunk_files, chunk_range

SECONDS_BETWEEN_LOOKS = 0.5
LAYOUT = (
    "{desc:<14} {percentage:3.0f}%|{bar}| {n:,}/{total:,} splits, {elapsed} gone, {remaining} left"
)
_RULE = re.compile(r"^\s*(?:local)?rule (\w+):", re.MULTILINE)


def splits_done(config: Config, results: Path, since: float) -> int:
    """Count the splits in finished chunks, and those that running jobs have logged `since`."""
    settings, done = config.flattened(), 0
    for stage in CHUNKED:
        for name in chunk_files(stage, settings):
            chunk = Path(name).stem
            if (results / name).exists():
                done += len(chunk_range(chunk)) * (1 if stage == "search" else config.search.splits)
                continue
            log = results / f"logs/{stage}_{chunk}.log"
            with suppress(OSError, IndexError):
                if log.stat().st_mtime >= since:
                    done += int(re.findall(rf"{PROGRESS}(\d+)\n", log.read_text("utf-8"))[-1])
    return done


@contextmanager
def progress_bar(config: Config, results: Path, log: Path, terminal: TextIO) -> Iterator[None]:
    """Show a bar on `terminal`, if it is one, while the body runs Snakemake into `log`."""
    total = config.search.splits * (1 + config.checks.nested + config.checks.permutations)
    since, finished = log.stat().st_mtime, Event()

    def follow() -> None:
        bar = tqdm(desc="starting", total=total, file=terminal, bar_format=LAYOUT, leave=False)
        with bar, log.open(encoding="utf-8", errors="replace") as lines:
            timing = False
            while not finished.wait(SECONDS_BETWEEN_LOOKS):
                for rule in _RULE.findall(lines.read()):
                    bar.set_description_str(rule, refresh=False)
                bar.n = splits_done(config, results, since)
                if not timing:
                    # Chunks kept from an earlier run, and the stages before, say nothing of speed.
                    bar.unpause()
                    bar.initial, timing = bar.n, bar.desc in CHUNKED
                bar.refresh()

    thread = Thread(target=follow if terminal.isatty() else None, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
