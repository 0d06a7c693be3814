"""Work that kills the worker process that runs it. Workers import it from here."""

import os
import signal

from reaudit.kinds.base import Kind
from reaudit.results.records import Lineage, Result


def die_once(marker, item):
    if item == 5 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return item


class Fatal(Kind):
    dies: bool

    def run(self, inputs):
        if self.dies:
            os.kill(os.getpid(), signal.SIGKILL)
        return Result({"n": 1}, Lineage(), "")
