from superred import hookimpl
from superred_targets.specs import Chat


@hookimpl
def superred_targets() -> dict[str, type]:
    return {"chat": Chat}
