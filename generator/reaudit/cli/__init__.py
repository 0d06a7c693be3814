"""The `reaudit` command: arguments and printing. Each module here adds its own commands."""

import importlib
import pkgutil

from reaudit.cli.shell import app

__all__ = ["app"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
