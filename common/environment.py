"""Variables that genred sets for itself and its own child processes, but not for a user's commands."""

import os

_defaulted: set[str] = set()


def set_default(variable: str, value: str) -> bool:
    """Returns whether it was set; a user's own value stays."""
    if variable in os.environ:
        return False
    os.environ[variable] = value
    _defaulted.add(variable)
    return True


def user_environment() -> dict[bytes, bytes]:
    return {name: value for name, value in os.environb.items() if os.fsdecode(name) not in _defaulted}
