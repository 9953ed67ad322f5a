"""The whole default run on two cores, in seconds"""

from statistics import median

from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.commands import KNNFLOW, SNAKEMAKE, study_folder, timed, timed_run
from benchmarks.problems import wisconsin
from benchmarks.timing import heading, line, seconds
from knnflow import KNeighborsSearchCV

SPLITS, PEER_SPLITS, REPEATS = 1000, 40, 3


def _grid_search_seconds(n_jobs: int) -> float:
    problem = wisconsin()
    steps = make_pipeline(MinMaxScaler(), SelectKBest(), KNeighborsClassifier())
    grid = {
        "selectkbest__k": problem.grid.n_features,
        "kneighborsclassifier__n_neighbors": problem.grid.k,
    }

    def fit(n_splits: int) -> None:
        splits = [problem.splitter().draw(number) for number in range(n_splits)]
        GridSearchCV(steps, grid, cv=splits, n_jobs=n_jobs).fit(problem.values, problem.labels)

    fit(2)  # starts the workers, which is not to be scaled up
    with threadpool_limits(1):
        return seconds(lambda: fit(PEER_SPLITS)) * SPLITS / PEER_SPLITS


def _from_empty(*command: str) -> float:
    with study_folder() as folder:
        return (timed(folder, command) if command else timed_run(folder)).seconds


def run() -> None:
    values, labels, _, grid = wisconsin()
    estimator = KNeighborsSearchCV(grid.n_features, grid.k, n_jobs=2, progress=False)
    ours = {
        "`KNeighborsSearchCV(n_jobs=2)`": seconds(lambda: estimator.fit(values, labels), REPEATS),
        "`snakemake --cores 2`": median(_from_empty() for _ in range(REPEATS)),
        "`knnflow run`": median(_from_empty(KNNFLOW, "run", "-c2") for _ in range(REPEATS)),
    }
    with study_folder() as folder:
        compiling = timed_run(folder, NUMBA_CACHE_DIR=str(folder / "cache")).seconds
        ours["`snakemake --cores 2`, first run, compiling"] = compiling
        idle = median(timed_run(folder).seconds for _ in range(5))
    with study_folder() as folder:
        (folder / "Snakefile").write_text("rule all:\n    input: 'Snakefile'\n")
        empty = median(timed(folder, [SNAKEMAKE, "--cores=2"]).seconds for _ in range(5))
    peer, ideal = _grid_search_seconds(2), _grid_search_seconds(1) / 2

    heading("Run", "Time", "Against the peer", "Against the ideal peer")
    line("`GridSearchCV(n_jobs=2)`, the search alone", peer, "", "")
    line("Ideal peer: half of `GridSearchCV(n_jobs=1)`", ideal, "", "")
    for name, time in ours.items():
        line(name, time, f"{peer / time:.1f}x", f"{ideal / time:.1f}x")
    line("An empty Snakefile", empty, "", "")
    line(f"A run with nothing to do: {idle / empty:.2f}x that", idle, "", "")
