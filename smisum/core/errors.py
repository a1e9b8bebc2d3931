"""The one error that users are meant to see, and helpers for wording it."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place and the fix; the command exits with status 2."""


class NoRowsError(InputError):
    """A table with no rows, which is no fault in one shard of several."""


def damaged(name: str) -> InputError:
    return InputError(f"{name}: the file is cut short or damaged. Save it again.")


def joined_end_to_end(name: str) -> InputError:
    return InputError(
        f"{name}: it holds several files or arrays joined end to end. Save them as one, or apart "
        "as shards."
    )


def needs_extra(what: str, library: str, extra: str) -> InputError:
    return InputError(f"{what} needs {library}. Install smisum's `{extra}` extra.")


def suggest(name: str, known: Iterable[str], otherwise: str = "") -> str:
    """The sentence that follows "unknown name": the nearest known name, or else the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    if otherwise:
        return otherwise
    return f"Choose from: {listing(by_folded.values())}." if by_folded else "There are none."


def listing(names: Iterable[str], most: int = 20) -> str:
    everything = list(names)
    rest = f" and {len(everything) - most} more" if len(everything) > most else ""
    return ", ".join(everything[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def one(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
