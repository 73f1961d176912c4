"""The source files that a plug-in is made of."""

import ast
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from nextclick.simulator.stored import file_digest


def source_digests(plugin: type) -> dict[str, str]:
    """By path, from the folder that it is imported from.

    They cover the plug-in's whole package and, unless it is installed, the modules beside it that it imports.
    """
    root = _import_root(plugin.__module__)
    if root is None:
        return {}
    is_installed = str(root) in (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
    digests = {}
    waiting = [plugin.__module__.partition(".")[0]]
    while waiting:
        for path in _files_of(root, waiting.pop()):
            name = path.relative_to(root).as_posix()
            if name not in digests:
                digests[name] = file_digest(path)
                waiting += [] if is_installed else _imported_by(path)
    return dict(sorted(digests.items()))


def _import_root(module: str) -> Path | None:
    """None for a class that has no file, as in a notebook."""
    file = getattr(sys.modules[module], "__file__", None)
    if file is None:
        return None
    path = Path(file).absolute()
    return path.parents[module.count(".") + (path.stem == "__init__")]


def _files_of(root: Path, package: str) -> list[Path]:
    if package == "nextclick":
        return []
    if package == "__main__":
        return [Path(str(sys.modules[package].__file__)).absolute()]
    return [*root.glob(f"{package}.py"), *(root / package).rglob("*.py")]


def _imported_by(path: Path) -> Iterator[str]:
    """The top-level packages, wherever in the file they are imported."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # a file that does not parse is one that nothing imports
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
