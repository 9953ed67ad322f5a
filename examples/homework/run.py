"""Write the homework's table, and run it both rightly scaled and as published.

Arguments go on to `knnflow run`.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn.preprocessing import minmax_scale

from knnflow.data.reading.wisconsin import wisconsin_table

# The rows, counted from 1, that R's set.seed(1) left out of its training set.
HOLDOUT = """
    9 11 13 52 54 55 57 63 67 68 70 76 80 82 85 87 88 94 95 96 120 142 144 146 155 172 175 178 184
    186 188 189 195 196 200 213 215 226 227 232 236 240 245 258 262 264 267 269 272 275 281 288 289
    301 302 310 311 312 313 315 319 325 331 333 360 368 372 376 384 386 393 394 397 399 407 411 416
    417 423 428 433 436 452 453 464 470 480 481 483 484 486 491 493 497 503 504 510 512 513 514 515
    518 524 530 539 540 541 548 549 553 555 556 561 563
"""
ROWS_READ = 568  # its CSV reader lost the last row


def main() -> None:
    here = Path(__file__).parent
    table = wisconsin_table().head(ROWS_READ)
    features = table.columns.drop("diagnosis")
    is_held_out = (table.index + 1).isin([int(row) for row in HOLDOUT.split()])
    table["partition"] = np.where(is_held_out, "validation", "train")
    table.to_csv(here / "homework.csv", index=False)
    for side in (is_held_out, ~is_held_out):
        table.loc[side, features] = minmax_scale(table.loc[side, features])
    table.to_csv(here / "homework_as_published.csv", index=False)

    run = [sys.executable, "-m", "knnflow", "run", *sys.argv[1:], "--configfile", "config.yaml"]
    for overlay in ([], ["as_published.yaml"]):
        if status := subprocess.call(run + overlay, cwd=here):
            sys.exit(status)


if __name__ == "__main__":
    main()
