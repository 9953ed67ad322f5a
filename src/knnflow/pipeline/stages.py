"""What each stage depends on. A stage reruns when any of it changes, and only then."""

from fnmatch import fnmatch
from typing import Any, NamedTuple


class Stage(NamedTuple):
    """The settings that a stage reads, as patterns, and the stages whose results it reads."""

    settings: tuple[str, ...]
    after: tuple[str, ...] = ()
    except_for: tuple[str, ...] = ()

    def claim(self, settings: dict[str, Any]) -> dict[str, Any]:
        """Pick this stage's own settings. Its job sees no others."""
        return {
            key: value
            for key, value in settings.items()
            if any(fnmatch(key, pattern) for pattern in self.settings)
            and not any(fnmatch(key, pattern) for pattern in self.except_for)
        }


_PROCEDURE = ("seed", "search.*", "select.metric", "select.rule")
_PICTURES = ("plots.format", "plots.dpi")

# A chunk's file name says which splits or repeats it holds, so their number is no part of its
# stage, and raising it keeps the chunks that are done.
STAGES = {
    "load_and_clean": Stage(("data.*", "holdout.column", "holdout.path"), (), ("data.positive",)),
    "split": Stage(("seed", "holdout.fraction"), ("load_and_clean",)),
    "normalize": Stage(("search.scaling",), ("split",)),
    "rank_features": Stage(("search.ranking",), ("normalize",)),
    "baselines": Stage(("data.positive", "compare", "search.vote_ties"), ("split",)),
    "search": Stage(
        ("seed", "search.*"), ("rank_features",), ("search.splits", "search.chunk_size")
    ),
    "aggregate": Stage(
        ("search.splits", "search.chunk_size", "select.metric", "select.rule"), ("search",)
    ),
    "nested": Stage(_PROCEDURE, ("split",), ("search.chunk_size",)),
    "permutations": Stage(_PROCEDURE, ("split",), ("search.chunk_size",)),
    "fit_model": Stage((*_PROCEDURE, "select.*", "data.positive"), ("aggregate",)),
    "validate": Stage(("seed",), ("fit_model", "baselines")),
    "predict": Stage(("predict",), ("fit_model",)),
    "summarize": Stage(
        ("*",), ("validate", "nested", "permutations"), ("results", "predict", "plots.*")
    ),
    "plot_data": Stage(("plots.*",), ("rank_features",)),
    "plot_regions": Stage((*_PICTURES, "compare", "search.vote_ties"), ("aggregate",)),
    "plots": Stage(_PICTURES, ("summarize",)),
    "report": Stage((), ("plot_data", "plot_regions", "plots")),
}


# The folder of each stage that fans out, and the settings that give its total and its chunks.
CHUNKED = {
    "search": ("search", "search.splits", "search.chunk_size"),
    "nested": ("checks/nested", "checks.nested", "checks.chunk_size"),
    "permutations": ("checks/permutations", "checks.permutations", "checks.chunk_size"),
}


def chunk_files(stage: str, settings: dict[str, Any]) -> list[str]:
    """Name a stage's chunks within the results: "search/0-250.parquet" holds splits 0 to 249."""
    folder, total_key, size_key = CHUNKED[stage]
    total, size = settings[total_key], settings[size_key]
    return [f"{folder}/{at}-{min(at + size, total)}.parquet" for at in range(0, total, size)]


def chunk_range(name: str) -> range:
    """Give the splits or repeats that a chunk holds."""
    start, stop = name.split("-")
    return range(int(start), int(stop))
