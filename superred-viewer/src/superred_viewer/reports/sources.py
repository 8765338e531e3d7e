"""What a report covers: all in a results folder, or the experiments of one file."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path

from superred.results import read
from superred_experiments import load
from superred_viewer.origins import Origins


def in_folder(folder: Path, storage: str | None) -> Origins:
    """An experiment that cannot be read is an error: without it, the verdict could be wrong."""
    return Origins(read(folder, storage=storage))


def of_file(
    file: Path, *, vars: Mapping[str, str], only: Sequence[str], results_dir: str | None
) -> Origins:
    """So is one of the file's experiments that has no results."""
    with redirect_stdout(sys.stderr):  # the user's own code may print when it is imported
        loaded = load(file, vars=vars, only=only, results_dir=results_dir)
        experiments = loaded.stored()
    return Origins(experiments, [loaded.judge(experiments)])
