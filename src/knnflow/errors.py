"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A problem that the user can fix. The message names the place, the cause and the remedy."""


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest choice, or nothing when none is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    return f' Did you mean "{by_folded[close[0]]}"?' if close else ""
