"""Analysis kinds. Module NAME holds the kind `NAME`, as its attribute `KIND`."""

import importlib
import pkgutil
from functools import cache

from reaudit.errors import require_choice
from reaudit.kinds.base import Kind


@cache
def kind_names() -> list[str]:
    """The plain modules here; what kinds share is in the subpackage `base`."""
    return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.ispkg)


def kind(name: object) -> type[Kind]:
    require_choice("kind", name, kind_names())
    return importlib.import_module(f"{__name__}.{name}").KIND
