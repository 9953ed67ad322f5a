"""The learning curve."""

import pandas as pd
from matplotlib.ticker import NullLocator

from knnflow.method.objectives import OBJECTIVES
from knnflow.report.figures.style import BAND, BLUE, styled
from knnflow.report.figures.subplots import Absent, Chart, panel_figure, show_as_percent
from knnflow.validation.learning_curve import more_rows_would_help

_VERDICTS = {
    "yes": "more rows would help",
    "no": "more rows would help little",
    "unclear": "unclear if more rows would help",
}


@styled
def learning_curve_figure(curve: pd.DataFrame, metric: str) -> Chart | Absent:
    """Plot the error of the delivered kind of model against the rows that it learned from."""
    if len(curve) < 2:
        return Absent("There are too few rows for a learning curve.")
    figure, (axes,) = panel_figure(
        f"Learning curve: {_VERDICTS[more_rows_would_help(dict(curve))]}",
        note="Every size is scored on the same rows, which it did not learn from, with no "
        "sensitivity threshold. The band is each size’s 95% interval; the verdict rests on the "
        "paired gain from the last doubling.",
        height=2.0,
    )
    rows = curve["rows"]
    axes.fill_between(rows, curve["low"], curve["high"], color=BAND)
    axes.plot(rows, curve["value"], color=BLUE, marker="o")
    axes.set(xscale="log", ylim=(0, None), xlabel="Rows learned from (log scale)")
    axes.set_xticks(rows, [f"{count:,.0f}" for count in rows])
    axes.xaxis.set_minor_locator(NullLocator())
    show_as_percent(axes.yaxis)
    axes.set_ylabel(OBJECTIVES[metric].words.capitalize())
    return figure
