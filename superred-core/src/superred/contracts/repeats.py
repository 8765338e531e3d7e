"""How the repeats of a task are told apart: each is stored and reported under its own index."""

MOST_REPEATS = 1000
MOST_REPEATED_TASKS = 999_999
_STRIDE = MOST_REPEATED_TASKS + 1


def check_repeats_and_seed(repeats: object, seed: object) -> None:
    if type(repeats) is not int or not 1 <= repeats <= MOST_REPEATS:
        raise ValueError(f"repeats must be an int from 1 to {MOST_REPEATS:,}, not {repeats!r}")
    if seed is not None and type(seed) is not int:
        raise ValueError(f"seed must be an int, not {seed!r}")


def index_of(number: int, repeat: int) -> int:
    """3 for the first repeat of the claim's third task, and 2000003 for its second.

    It depends on neither `limit` nor `repeats`, so both can change while results stay in place.
    """
    return number if repeat == 1 else repeat * _STRIDE + number


def number_and_repeat(index: int) -> tuple[int, int]:
    """The task's position in its claim, and which repeat of it this is. Both count from 1."""
    repeat, number = divmod(index, _STRIDE)
    return (number, repeat) if repeat > 1 else (index, 1)


def task_label(index: int) -> str:
    """An index as people read it: "3", or "3.2" for the second repeat of that task."""
    number, repeat = number_and_repeat(index)
    return str(number) if repeat == 1 else f"{number}.{repeat}"


def is_planned(index: int, limit: int | None, repeats: int | None) -> bool:
    """False for a result that an earlier run left, with a higher `limit` or more `repeats`."""
    number, repeat = number_and_repeat(index)
    return repeat <= (repeats or 1) and (limit is None or number <= limit)
