"""lads turns a Kubernetes incident into a minimal YAML fix, and proves it.

The names here, and `lads.aiopslab`, are the whole public interface.
Every module whose name begins with an underscore is private.
"""

from typing import TYPE_CHECKING, Any

from lads._values.errors import InputError, LadsError, ServiceError
from lads._values.results import Result

if TYPE_CHECKING:
    from lads._api.fix import fix

__all__ = ["InputError", "LadsError", "Result", "ServiceError", "fix"]


def __getattr__(name: str) -> Any:
    """Loads the loop only when it is asked for, so that `lads --help` stays quick."""
    if name == "fix":
        from lads._api.fix import fix

        return fix
    raise AttributeError(f"module 'lads' has no attribute {name!r}")
