"""`python -m knnflow`."""

from knnflow.cli import main

main()
