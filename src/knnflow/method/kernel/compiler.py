"""How the kernels are compiled, and where the machine code is kept between jobs."""

import hashlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from llvmlite import binding
from numba.core.caching import FunctionCache
from platformdirs import user_cache_path

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Callers allocate every array. Without Numba's runtime (`_nrt`), passing one to a function
# costs no atomic reference count, which would otherwise outweigh the small functions here.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_FEATURES = numba.config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()
REGISTER_LANES = 16 if "+avx512f" in _FEATURES else 8  # of float32


def cache_folder() -> Path:
    """Name a folder for one build of the kernels on one kind of processor.

    Numba's own cache misses edits to a function's callees, and its index is not safe when unlike
    processors write to it at once. Here, all who share a folder write the same code.
    """
    kernels = Path(__file__).parent
    # arrays.py holds the tolerance for ties, which is compiled in.
    files = [*sorted(kernels.glob("*.py")), kernels.parent / "arrays.py"]
    sources = [path.read_text("utf-8") for path in files]
    processor = [numba.config.CPU_NAME or binding.get_host_cpu_name(), _FEATURES]
    key = repr([sources, processor, numba.config.BOUNDSCHECK, numba.__version__, sys.version])
    root = Path(numba.config.CACHE_DIR or user_cache_path("knnflow"))
    return root / hashlib.sha256(key.encode()).hexdigest()[:16]


_CACHE_FOLDER = cache_folder()


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole library, which takes longer than a chunk of the
        # built-in study. These kernels call none of it once compiled.
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)


def compiled(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a function that Python calls, and cache it if the cache can be written."""
    kernel = numba.njit(function, nogil=True, **_OPTIONS)
    # The setting is global and read when a cache is made, so others' functions must not see it.
    original, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE_FOLDER)
    with suppress(OSError):
        _CACHE_FOLDER.mkdir(parents=True, exist_ok=True)
        if os.access(_CACHE_FOLDER, os.W_OK):
            kernel._cache = _Cache(function)
    numba.config.CACHE_DIR = original
    return cast("Callable[Arguments, Result]", kernel)


def inlined(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile a function into each kernel that calls it."""
    kernel = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast("Callable[Arguments, Result]", kernel)


def summing(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Inline a sum whose terms may be added in any order, which lets it use vector lanes."""
    options = _OPTIONS | {"fastmath": {"reassoc", "contract"}}
    kernel = numba.njit(function, forceinline=True, no_cpython_wrapper=True, **options)
    return cast("Callable[Arguments, Result]", kernel)
