"""pyopenvba's Excel objects, seen as pywin32 shows Excel's."""

import time
from contextlib import contextmanager
from datetime import datetime

from pyopenvba.exceptions import VBARuntimeError
from pyopenvba.interpreter import _values as vba
from pyopenvba.interpreter._objects import VBAObject

ERROR_BASE = -2146828288
OMITTED = -2147352572
# Properties that pywin32 shows as methods, because they need arguments.
_INDEXED = {"Range", "Item", "End"}


class ComError(Exception):
    hresult = -2147352567


class Meter:
    """Counts the calls into Excel, and the CPU time spent on its side of them.

    Calls that `are_foreign` come from another program, and not from the user or VBA.
    """

    def __init__(self, are_foreign=False):
        self.calls, self.seconds, self.are_foreign = 0, 0.0, are_foreign

    @contextmanager
    def call(self):
        self.calls += 1
        started = time.process_time()
        try:
            yield
        except VBARuntimeError as error:
            raise ComError(str(error)) from error
        finally:
            self.seconds += time.process_time() - started


class Dispatch:
    def __init__(self, target, meter):
        vars(self).update(target=target, meter=meter)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        member = self.target.vba_member(name)
        if name in _INDEXED or (member and member.kind == "method"):
            return lambda *args, **named: self._invoke(name, args, named)
        return self._invoke(name, (), {})

    def __setattr__(self, name, value):
        if self.meter.are_foreign and name.startswith(("Formula", "NumberFormat")):
            raise ComError(f"This Excel reads a {name} from outside in the user's language.")
        with self.meter.call():
            self.target.vba_set(name, to_vba(value))

    def __call__(self, *index):
        return self.Item(*index)

    def __iter__(self):
        return (self(number) for number in range(1, self.Count + 1))

    def _invoke(self, name, args, named):
        args = list(args)
        while args and args[-1] is None:
            args.pop()
        with self.meter.call():
            named = {key: to_vba(value) for key, value in named.items()}
            return from_vba(self.target.vba_get(name, list(map(to_vba, args)), named), self.meter)


def to_vba(value):
    match value:
        case Dispatch():
            return value.target
        case None:
            return vba.EMPTY
        case bool():
            return value
        case int():
            return vba.VBAInt(value, "Long") if abs(value) < 2**31 else float(value)
        case datetime():
            return vba.VBADate.from_datetime(value)
        case [[*first], *_]:
            by_column = [to_vba(cell) for column in zip(*value, strict=True) for cell in column]
            return vba.VBAArray([(1, len(value)), (1, len(first))], items=by_column)
        case [*cells]:
            return vba.VBAArray([(0, len(cells) - 1)], items=list(map(to_vba, cells)))
    return value


def from_vba(value, meter):
    match value:
        case VBAObject():
            return Dispatch(value, meter)
        case vba.VBAArray():
            cells = tuple(from_vba(cell, meter) for cell in value.elements())
            if value.dimensions == 1:
                return cells
            low, high = value.bounds[0]
            height = high - low + 1
            return tuple(cells[row::height] for row in range(height))
        case vba.VBAErrorValue():
            return ERROR_BASE + value.number
        case vba.VBAInt():
            return int(value)
        case vba.VBADate():
            return value.to_datetime()
    if value is vba.MISSING:
        return OMITTED
    return None if value is vba.EMPTY or value is vba.NOTHING else value
