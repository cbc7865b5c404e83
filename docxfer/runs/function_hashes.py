"""A hash of what a Python function does: its code, and every value that the code can reach.

A pickle does not serve. It holds line numbers, file names and the order of sets, which differ
between notebook cells and processes, and of an importable function it holds only the name.
"""

import copyreg
import dis
import hashlib
import inspect
import os
import sys
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Set
from contextlib import suppress
from importlib import import_module
from itertools import groupby
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

# Whether the compiler writes these depends on the layout of the source, and not on its meaning.
_PADDING = {"NOP", "PUSH_NULL", "EXTENDED_ARG"}


def function_hash(function: Callable[..., Any]) -> str:
    known: dict[int, tuple[str, Any]] = {}  # Each value is kept, so that its id is not reused.

    def hashed(value: Any) -> str:
        if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (any text)
            with Path(value).open("rb") as file:  # The function may read it.
                return repr(value) + hashlib.file_digest(file, "sha256").hexdigest()
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return repr(value)
        if id(value) not in known:
            known[id(value)] = "cycle", value
            text = repr([hashed(part) for part in _parts(value, hashed)])
            known[id(value)] = hashlib.sha256(text.encode()).hexdigest(), value
        return known[id(value)][0]

    return hashed(function)


def _parts(value: Any, hashed: Callable[[Any], str]) -> list[Any]:
    """The values that decide how `value` behaves."""
    if type(value) in (list, tuple):
        return [type(value).__name__, *value]
    if type(value) in (set, frozenset):
        return ["set", *sorted(map(hashed, value))]
    if type(value) in (dict, MappingProxyType):
        # Neighbours with one value count in any order, since they often come from a set.
        groups = groupby(value, lambda key: hashed(value[key]))
        return ["dict", *((shared, set(keys)) for shared, keys in groups)]
    match value:
        case CodeType():
            return _code_parts(value)
        case FunctionType():
            return _function_parts(value)
        case ModuleType():
            return [value.__name__ if _is_library(vars(value)) else _members(value)]
        case type():
            return _class_parts(value)
        case property():
            return [value.fget]
    return _object_parts(value)


def _code_parts(code: CodeType) -> list[Any]:
    steps = [step for step in dis.get_instructions(code) if step.opname not in _PADDING]
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasconst:
            return code.co_consts[step.arg or 0]
        return bisect_left(offsets, step.argval) if step.opcode in dis.hasjrel else step.argval

    handlers = [
        [bisect_left(offsets, offset) for offset in entry[:3]]
        for entry in dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    ]
    # Python 3.11 loads `re.match` as a method, unless `re` was imported in the same cell.
    operations = [
        (step.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(step)) for step in steps
    ]
    return [*inspect.getargs(code), handlers, operations]


def _function_parts(function: FunctionType) -> list[Any]:
    steps = list(_instructions(function.__code__))
    names = {step.argval for step in steps if step.opcode in dis.hasname}
    reached = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            reached["closure", name] = cell.cell_contents
    for step in () if _is_library(function.__globals__) else steps:
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
            reached["global", step.argval] = function.__globals__[step.argval]
        elif step.opname == "IMPORT_NAME":
            with suppress(ImportError, ValueError):
                reached["import", step.argval] = import_module(step.argval)
    values = [(key, _narrowed(value, names)) for key, value in reached.items()]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, vars(function), values]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """A function's instructions, with those of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _narrowed(value: Any, names: Set[str]) -> Any:
    """Of a user's own module, only the members that a function names."""
    if not isinstance(value, ModuleType) or _is_library(vars(value)):
        return value
    used = sorted(names & vars(value).keys())
    return [(name, _narrowed(vars(value)[name], names - {name})) for name in used]


def _class_parts(kind: type) -> list[Any]:
    methods = filter(inspect.isfunction, vars(kind).values())
    module = getattr(sys.modules.get(kind.__module__), "__dict__", {})
    if all(map(_is_library, [module, *(method.__globals__ for method in methods)])):
        return [kind.__module__, kind.__qualname__]
    return [kind.__bases__, _members(kind)]


def _members(owner: type | ModuleType) -> list[tuple[str, Any]]:
    """A class's or a module's members, without Python's notes, such as `__doc__` and `__file__`."""
    members = sorted(vars(owner).items())
    return [(name, x) for name, x in members if inspect.isfunction(x) or not name.startswith("__")]


def _object_parts(value: Any) -> list[Any]:
    """An object's state, as pickle finds it. A lock or an open file has only its type."""
    wrapped = getattr(value, "__wrapped__", None)  # as under `functools.cache` or `staticmethod`
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        state = reduce(value) if reduce else value.__reduce_ex__(4)
    except (TypeError, PicklingError, RuntimeError):
        state = (list(value) if isinstance(value, Collection) else None,)
    if isinstance(state, str):
        return [type(value), wrapped, state]
    return [type(value), wrapped, *state[:3], *(list(items or ()) for items in state[3:5])]


def _is_library(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of an installed module, and not of the user's own code."""
    package, file = str(namespace.get("__name__")).partition(".")[0], str(namespace.get("__file__"))
    installed = "site-packages" in file or "dist-packages" in file
    return package != "__main__" and (installed or package in {"docxfer", *sys.stdlib_module_names})
