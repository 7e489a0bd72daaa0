"""The packages import only those before them, and only one of them imports Numba."""

import ast
import graphlib
import re

from support import ROOT

ORDER = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "neurosim").rglob("*.py")
}


def imports(module):
    for node in ast.parse(FILES[module].read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


def test_there_is_no_circle_of_imports():
    graph = {module: set(imports(module)) & set(FILES) for module in FILES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_a_package_imports_only_those_above_it_in_the_manual():
    for module in (each for each in FILES if each.count(".") and "__main__" not in each):
        own = ORDER.index(module.split(".")[1])
        others = [name.split(".")[1] for name in imports(module) if name.startswith("neurosim.")]
        assert max(map(ORDER.index, others), default=0) <= own, module


def test_only_one_package_knows_the_compiler():
    users = {m for m in FILES if any(name.startswith(("numba", "llvmlite")) for name in imports(m))}
    assert {module.split(".")[1] for module in users} == {"jit"}
