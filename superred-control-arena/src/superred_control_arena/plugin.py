from typing import Any

from superred import hookimpl
from superred_control_arena.specs import ControlArenaClaim, ControlArenaTarget


@hookimpl
def superred_targets() -> dict[str, type]:
    return {"control-arena": ControlArenaTarget}


@hookimpl
def superred_claims() -> dict[str, type]:
    return {"control-arena": ControlArenaClaim}


@hookimpl
def superred_formats() -> dict[str, Any]:
    from superred_control_arena.runner_file import CONTROL_RUNNER

    return {"control-runner": CONTROL_RUNNER}
