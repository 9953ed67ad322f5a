"""Snakemake finds `--logger knnflow` by this package's name."""

from knnflow.pipeline.progress import LogHandler

__all__ = ["LogHandler"]
