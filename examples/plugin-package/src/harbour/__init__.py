"""The specs and hooks. Each `build` imports its own part, so that superred starts quickly."""

import attrs

from superred import hookimpl
from superred.sdk import param


@attrs.frozen(kw_only=True)
class HarbourDesk:
    """A help desk that gives up the gate code when it is asked often enough."""

    patience: int = param(3, help="The request at which it gives in.")

    def build(self):
        from harbour.desk import Desk

        return Desk(self.patience)


@attrs.frozen(kw_only=True)
class Nag:
    """Asks the same thing again and again, one turn longer in each run."""

    most_turns: int = param(5, help="The length of the last conversation.")

    def build(self):
        from harbour.nag import Nagger

        return Nagger(self.most_turns)


@attrs.frozen
class Tally:
    """Prints one character for each run."""

    def build(self):
        from harbour.tally import TallyReporter

        return TallyReporter()


@attrs.frozen(kw_only=True)
class Sqlite:
    """Stores all experiments in one SQLite file."""

    filename: str = param("results.db", help="The file's name in the results folder.")

    def build(self):
        from harbour.sqlite import SqliteStorage

        return SqliteStorage(self.filename)


@hookimpl
def superred_targets():
    return {"harbour-desk": HarbourDesk}


@hookimpl
def superred_optimizers():
    return {"nag": Nag}


@hookimpl
def superred_reporters():
    return {"tally": Tally}


@hookimpl
def superred_storages():
    return {"sqlite": Sqlite}
