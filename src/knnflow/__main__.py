"""`python -m knnflow`."""

from knnflow.cli.main import main

main()
