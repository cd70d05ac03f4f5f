"""Writes the MicroPython package: the gateway's own source, less what MicroPython lacks or has no room for.

Types and docstrings go, named numbers are written in place, and the figures lose their names.
"""

import ast
import json
from array import array
from importlib import import_module
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from motejury_node.detector.model import unpack_model

PACKAGE = "motejury_mote"
_KERNEL = "motejury_node.detector.kernel"
# Each is loaded before those that import it, so that only one is being compiled at a time.
_MODULES = [
    *(f"{_KERNEL}.{name}" for name in ("floats", "traits", "past", "rules", "figures", "beacon", "links", "judge")),
    *(f"{_KERNEL}.{name}" for name in ("scene", "labels", "estimates", "ruling", "drift", "series")),
    "motejury_node.detector.quantities",
    *(f"motejury_node.mote.{name}" for name in ("arrays", "model", "packets", "neighbours", "saving", "mote")),
]
_FOR_TYPES = ("typing", "collections.abc", "mypy_extensions")
_UNNEEDED = ("Floats", "Rows", "Ranges", "Point", "Told", "PLAIN", "figure_names")


class _Stripper(ast.NodeTransformer):
    def __init__(self, module: str) -> None:
        self._known: dict[str, Any] = vars(import_module(module))

    def _number(self, owner: object, name: str) -> ast.Constant | None:
        value = (owner if isinstance(owner, dict) else vars(owner)).get(name)
        return ast.Constant(value) if name.isupper() and type(value) in (int, float) else None

    def visit_Constant(self, node: ast.Constant) -> ast.Constant:
        """A failure code must equal the reading, which has 32 bits even where a port reckons in 64."""
        if isinstance(node.value, float) and "QUANTITIES" in self._known:
            return ast.Constant(array("f", [node.value])[0])
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == "QUANTITIES":
            return ast.Call(node, [], [])
        if node.id == "i64":
            return ast.Name("int", node.ctx)
        return (isinstance(node.ctx, ast.Load) and self._number(self._known, node.id)) or node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner = self._known.get(node.value.id) if isinstance(node.value, ast.Name) else None
        return (isinstance(owner, type(ast)) and self._number(owner, node.attr)) or self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        name = ast.unparse(node.target)
        if node.value is None or name in _UNNEEDED or self._number(self._known, name):
            return None
        if name == "QUANTITIES":  # made when asked for, and not kept
            rows = "".join(
                f"\n    yield {ast.unparse(self.visit(row))}"
                for row in ast.iter_child_nodes(node.value)
                if isinstance(row, ast.Call)
            )
            return ast.parse(f"def {name}():{rows}").body[0]
        return ast.Assign([node.target], self.visit(node.value), lineno=node.lineno)

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        return None if ast.unparse(node.targets[0]) in _UNNEEDED else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        node.returns = None
        return None if node.name in _UNNEEDED else self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.decorator_list = []
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> None:
        return None

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) in ("self._put", "self._log") and isinstance(node.args[0], ast.Constant):
            node.args[0] = ast.Constant(None)
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        if node.module in _FOR_TYPES:
            return None
        if node.module and node.module.startswith("motejury_node"):
            is_package = node.module in (_KERNEL, "motejury_node.mote")
            node.module = PACKAGE if is_package else f"{PACKAGE}.{node.module.rpartition('.')[2]}"
        return node


def _without_unused_imports(tree: ast.Module) -> ast.Module:
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            node.names = [alias for alias in node.names if (alias.asname or alias.name) in used]
    tree.body = [node for node in tree.body if not isinstance(node, ast.ImportFrom) or node.names]
    return tree


def _source(module: str) -> str:
    package, _, name = module.rpartition(".")
    tree = ast.parse((files(package) / f"{name}.py").read_text(encoding="utf-8"))
    return ast.unparse(_without_unused_imports(_Stripper(module).visit(tree))) + "\n"


def _judge() -> bytes:
    packed = (files("motejury_node.detector") / "judge.bin").read_bytes()
    unpack_model(packed)
    head, _, weights = packed.partition(b"\n")
    return json.dumps(json.loads(head) | {"figures": []}).encode() + b"\n" + weights


def write_package(folder: Path) -> dict[str, int]:
    """Returns the size of each file written. `package.json`, beside the package, is for `mip`."""
    names = [module.rpartition(".")[2] for module in _MODULES]
    contents = {f"{name}.py": _source(module).encode() for name, module in zip(names, _MODULES, strict=True)}
    loading = "".join(f"import {PACKAGE}.{name}\ngc.collect()\n" for name in names)
    contents["__init__.py"] = f"import gc\n{loading}from {PACKAGE}.mote import Mote, Verdict\n".encode()
    contents["judge.bin"] = _judge()
    (folder / PACKAGE).mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / PACKAGE / name).write_bytes(content)
    urls = [[f"{PACKAGE}/{name}"] * 2 for name in sorted(contents)]
    (folder / "package.json").write_text(json.dumps({"urls": urls, "version": version("motejury")}, indent=1) + "\n")
    return {name: len(content) for name, content in contents.items()}
