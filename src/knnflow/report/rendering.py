"""Fill the templates, with every value escaped."""

import json
import math
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from knnflow.phrases import counted, percent
from knnflow.report.words import (
    cell_name,
    choice_name,
    listed,
    p_statement,
    p_value_text,
    variant_name,
)


def render(template: str, **context: Any) -> str:
    """Return the text of one of the pages in `templates/`."""
    environment = Environment(
        loader=PackageLoader("knnflow.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    phrases = (cell_name, choice_name, counted, listed, p_statement, p_value_text, variant_name)
    environment.filters |= {phrase.__name__: phrase for phrase in phrases}
    environment.filters |= {"percent": percent, "thousands": "{:,}".format}
    environment.filters["as_written"] = partial(json.dumps, ensure_ascii=False)
    environment.tests |= {"finite": math.isfinite, "starting_with": str.startswith}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template(template).render(context)
