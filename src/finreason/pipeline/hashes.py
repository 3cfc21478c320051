"""Hashes of files, and of the code and libraries behind a step."""

import ast
import hashlib
import sys
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

SOURCE_ROOT = Path(__file__).parents[2]

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "pydantic_core": "pydantic"}
# Loaded by the library on the left, and able to change its results.
_INDIRECT = {"transformers": ("accelerate", "bitsandbytes", "tokenizers", "torch")}


def hash_path(path: Path) -> str | None:
    """Of a file, or of a folder's names and contents apart from hidden ones. None if it is missing."""
    if path.is_dir():
        entries = [(entry.name, hash_path(entry)) for entry in sorted(path.iterdir()) if entry.name[0] != "."]
        return hash_text(repr(entries))
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Dependencies(NamedTuple):
    code: dict[str, str]  # a hash for each module
    libraries: dict[str, str]  # a version for each distribution


@cache
def dependencies(module: str) -> Dependencies:
    """Everything that importing `module` reaches, found without importing it."""
    code: dict[str, str] = {}
    outside: set[str] = set()
    pending = [module]
    while pending:
        name = pending.pop()
        if name in code:
            continue
        if name.partition(".")[0] != "finreason":
            outside.add(name.partition(".")[0])
        elif source := _source_of(name):
            code[name], imports = _read(source)
            pending += [*imports, name.rpartition(".")[0] or name]
    names = {_DISTRIBUTIONS.get(name, name) for name in outside - sys.stdlib_module_names}
    names.update(*(_INDIRECT.get(name, ()) for name in outside))
    # A build tag such as `+cpu` is dropped, so that pulled outputs hold on another machine.
    libraries = {name: metadata.version(name).partition("+")[0] for name in sorted(names)}
    return Dependencies(dict(sorted(code.items())), libraries)


def _source_of(module: str) -> Path | None:
    base = SOURCE_ROOT.joinpath(*module.split("."))
    return next((path for path in (base.with_suffix(".py"), base / "__init__.py") if path.is_file()), None)


@cache
def _read(source: Path) -> tuple[str, list[str]]:
    """A hash that ignores comments, docstrings and layout; and the names that the file imports."""
    tree = ast.parse(source.read_bytes(), filename=source)
    package = source.relative_to(SOURCE_ROOT).parts[:-1]
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            anchor = package[: len(package) + 1 - node.level] if node.level else ()
            origin = ".".join([*anchor, *filter(None, [node.module])])
            imports += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return hash_text(ast.unparse(tree)), imports
