"""Which of the user's code an object depends on, and a digest that changes when that code does."""

import ast
import hashlib
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_CLASS_BOOKKEEPING = {"__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "_abc_impl"}
_ROOT = Path(__file__).parents[2]  # where the package lies
# Parsing all of clsim would slow every start.
_OWN_IMPORT = re.compile(
    r"^\s*(?:from|import) (clsim\.[\w.]+)(?: import (\([^)]*|.*))?", re.MULTILINE
)


class Code:
    """The code and values that an object holds, with a digest that is equal in every process.

    Code in a file counts by that file's text and that of the user's files which it imports. Code
    in a notebook or a running script counts by its bytecode and the globals that it uses.
    """

    def __init__(self, value: Any):
        self.files: dict[str, Path] = {}  # the user's own, by their path under the import root
        self.foreign = False  # whether any code is neither clsim's nor Python's
        self._own: set[str] = set()
        self._hash = hashlib.sha256()
        self._met: dict[int, tuple[int, Any]] = {}  # holds each object, so that no id is reused
        self._add(value)
        self.digest = self._hash.hexdigest()

    def own_modules(self) -> set[str]:
        """clsim's modules that it uses or its files import. `digest` has only their names."""
        texts = (path.read_text("utf-8", "replace") for path in self.files.values())
        return self._own.union(*map(_own_imports, texts))

    def _add(self, value: Any) -> None:
        if type(value) in (type(None), bool, int, float, complex, str, bytes):
            self._hash.update(f"{value!r};".encode())
        elif type(value) is tuple:
            for item in (len(value), *value):
                self._add(item)
        elif type(value) in (set, frozenset):
            self._add(tuple(sorted(Code(item).digest for item in value)))
        elif id(value) in self._met:
            self._add(self._met[id(value)][0])
        else:
            self._met[id(value)] = len(self._met), value
            self._add((type(value).__name__, self._parts(value)))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return self._source(value)
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if value.__module__ == "__main__" or module is None:
                self.foreign = True
                return self._definition(value)
            return value.__qualname__, module, _captured(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, Mapping):
            return tuple(value.items())
        if isinstance(value, list | Iterator) and type(value).__name__.startswith(("list", "dict")):
            return tuple(value)
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, staticmethod | classmethod):
            return value.__func__
        if hasattr(type(value), "detach") and hasattr(type(value), "numpy"):
            return value.detach().cpu().numpy()  # a tensor's pickle holds its address
        if isinstance(value, np.ndarray) and value.dtype != object:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        with suppress(Exception):  # what cannot be pickled, such as an open file, has no value
            return type(value), value.__reduce_ex__(4)
        return type(value), getattr(value, "__dict__", None)

    def _definition(self, value: type | FunctionType) -> tuple[Any, ...]:
        if isinstance(value, type):
            members = sorted(vars(value).keys() - _CLASS_BOOKKEEPING)
            return value.__bases__, tuple((name, vars(value)[name]) for name in members)
        names = sorted(value.__globals__.keys() & _names(value.__code__))
        used = tuple((name, value.__globals__[name]) for name in names)
        return value.__code__, value.__defaults__, value.__kwdefaults__, used, _captured(value)

    def _source(self, module: ModuleType) -> tuple[Any, ...]:
        package = module.__name__.partition(".")[0]
        if package == "clsim" or package in sys.stdlib_module_names:
            self._own |= {module.__name__} if module.__name__.startswith("clsim.") else set()
            return (module.__name__,)
        self.foreign |= package not in ("numpy", "torch", "pydantic")
        path = Path(getattr(module, "__file__", None) or "")
        if path.suffix != ".py" or not path.is_file():
            return (module.__name__,)
        if _installed(path):
            return path.read_bytes(), str(getattr(sys.modules[package], "__version__", ""))
        root = path.parents[module.__name__.count(".") + (path.stem == "__init__")]
        files = _imported_files(path, root)
        self.files |= files
        return tuple(file.read_bytes() for _, file in sorted(files.items()))


class OwnSource:
    """These modules of clsim as they are now, to be compared later or in another process."""

    def __init__(self, modules: Iterable[str]):
        self.modules = sorted(set(modules))
        self.digest = _own_source(self.modules)

    def differs_here(self) -> bool:
        return _own_source(self.modules) != self.digest


def _own_source(modules: Iterable[str]) -> str:
    """A digest of the text of these modules of clsim, and of all of clsim's that they import."""
    digests, pending = {}, list(modules)
    while pending:
        if (name := pending.pop()) not in digests:
            loaded = getattr(sys.modules.get(name), "__spec__", None)
            digests[name], imported = _own_module(name, id(loaded))
            pending += imported
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()


@cache
def _own_module(name: str, loaded: int) -> tuple[str, set[str]]:
    """Read once for each import or reload, since until then the old text is what runs."""
    path = _ROOT.joinpath(*name.split("."))
    for file in (path.with_suffix(".py"), path / "__init__.py"):
        if file.is_file():
            text = file.read_text("utf-8")
            return hashlib.sha256(text.encode()).hexdigest(), _own_imports(text)
    return "", set()


def _own_imports(text: str) -> set[str]:
    found = set()
    for module, names in _OWN_IMPORT.findall(text):
        found |= {module, *(f"{module}.{name}" for name in re.findall(r"\b[a-z_]\w*", names))}
    return found


def _captured(value: type | FunctionType) -> tuple[Any, ...]:
    """What a function or class made inside another function took from it."""
    if "<locals>" not in value.__qualname__:
        return ()
    if isinstance(value, type):
        return tuple(item for key, item in vars(value).items() if key not in _CLASS_BOOKKEEPING)
    cells = []
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # an empty cell
            cells.append(cell.cell_contents)
    return value.__code__, value.__defaults__, *cells


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


@cache
def _installed(path: Path) -> bool:
    libraries = [sysconfig.get_path("stdlib"), site.getusersitepackages()]
    return "site-packages" in path.parts or any(
        path.is_relative_to(folder) for folder in (*libraries, *site.getsitepackages())
    )


def _imported_files(start: Path, root: Path) -> dict[str, Path]:
    """A file and the user's files that it imports, at any depth and inside functions too."""
    roots = [root, *(path for entry in sys.path if not _installed(path := Path(entry).resolve()))]
    files: dict[str, Path] = {}
    pending = [(start.relative_to(root), start)]
    while pending:
        relative, path = pending.pop()
        if relative.as_posix() in files or relative.parts[0] == "clsim":
            continue
        files[relative.as_posix()] = path
        for parts in _imports(path, relative.parent.parts):
            for name in (Path(*parts[:-1], f"{parts[-1]}.py"), Path(*parts, "__init__.py")):
                pending += [(name, base / name) for base in roots if (base / name).is_file()][:1]
    return files


def _imports(path: Path, package: tuple[str, ...]) -> set[tuple[str, ...]]:
    """Every dotted name that the file may import as a module, with the packages above it."""
    names = [package]
    with suppress(SyntaxError):  # running it will say so
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [tuple(alias.name.split(".")) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                above = package[: len(package) + 1 - node.level] if node.level else ()
                module = (*above, *(node.module.split(".") if node.module else ()))
                names += [(*module, alias.name) for alias in node.names]
    return {name[:end] for name in names for end in range(1, len(name) + 1)}
