"""Which of two classes is the one to find, when nobody has said."""

from collections.abc import Mapping

from knnflow.data.names import fold

_OPPOSITES = (
    "yes/no y/n true/false t/f 1/0 1/-1 +/- positive/negative pos/neg case/control cases/controls "
    "present/absent malignant/benign dead/alive died/survived abnormal/normal "
    "disease/healthy diseased/healthy sick/healthy ja/nein oui/non sí/no si/no"
)
_POSITIVE_OF = {frozenset(pair.split("/")): pair.split("/")[0] for pair in _OPPOSITES.split()}


def plain_positive(classes: Mapping[str, int]) -> str | None:
    """Give the positive class if the names alone say which it is, as "yes" and "no" do."""
    by_key = {fold(name): name for name in classes}
    return by_key.get(_POSITIVE_OF.get(frozenset(by_key), ""))


def likely_positive(classes: Mapping[str, int]) -> str | None:
    """Take the plain positive of two classes, or else the rarer. `classes` holds their rows."""
    if len(classes) != 2:
        return None
    return plain_positive(classes) or min(sorted(classes, reverse=True), key=classes.__getitem__)
