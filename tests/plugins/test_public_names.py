"""Our plugins and the examples use only what a stranger's plugin may."""

import ast
import runpy

import pytest

OF_CALLS = {
    "registry": {"backends", "backend", "lineage", "ops", "hook", "binding"},
    "binding": {"backend", "lower", "supports"},
}
"""What is public of the results of these calls."""


def imports(tree):
    """Each name that is imported, and the variable that holds it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from ((f"{node.module}.{alias.name}", alias.asname or alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from ((alias.name, alias.asname or alias.name) for alias in node.names)


def callee(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2]


def assigned_calls(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign):
            (target, *_), value = node.targets, node.value
            is_parallel = isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple)
            pairs = zip(target.elts, value.elts, strict=False) if is_parallel else [(target, value)]
            yield from ((ast.unparse(name), callee(each)) for name, each in pairs if callee(each) in OF_CALLS)


def private_uses(source, package, public, own_members):
    tree, promised = ast.parse(source), {*public, *(f"{path}.{name}" for path in public for name in public[path])}
    ours = [each for each in imports(tree) if each[0].startswith("ascendcore") and each[0].split(".")[0] != package]
    yield from (name for name, _ in ours if name not in promised)
    modules, results = {variable: name for name, variable in ours if name in public}, dict(assigned_calls(tree))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner, name = ast.unparse(node.value), node.attr
            if (
                (owner in modules and f"{modules[owner]}.{name}" not in promised)
                or name not in OF_CALLS.get(results.get(owner) or callee(node.value), {name})
                or (name[0] == "_" and name in public["private members"] and name not in own_members)
            ):
                yield f"{owner}.{name}"


def members(folder):
    nodes = [node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]
    stored = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    names = {getattr(node, "attr", getattr(node, "id", "")) for node in stored}
    names |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    return {name for name in names if not name.startswith("__")}


@pytest.fixture(scope="module")
def public(pytestconfig):
    root = pytestconfig.rootpath
    names = runpy.run_path(str(root / "docs" / "generate.py"))["public_names"]()
    return names | {"private members": members(root / "ascendcore")}


def test_our_plugins_and_the_examples_use_only_what_is_promised(pytestconfig, public):
    root = pytestconfig.rootpath
    packages = [*root.glob("plugins/*/ascendcore_*/"), *root.glob("examples/plugins/*/ascendcore_*/")]
    own = {package: members(package) for package in packages}
    used = {
        f"{path.relative_to(root)}: {name}"
        for package in packages
        for path in package.rglob("*.py")
        for name in private_uses(path.read_bytes(), package.name, public, own[package])
    }
    assert len(packages) >= 6
    assert used == set(), "export them, and list their module in docs/generate.py"


@pytest.mark.parametrize(
    "source",
    [
        "from ascendcore.ir.builder import current",
        "import ascendcore_numpy.batch",
        "from ascendcore.backend import faults; faults.OUTSIDE_CACHE",
        "import ascendcore.ops as o; o.memory.pointee",
        "registry().plugins",
        "x, found = 1, plugins.registry(); found.binding('a').hooks",
        "ctx.walker._steps",
    ],
)
def test_a_private_name_is_seen(source, public):
    assert list(private_uses(source, "ascendcore_mine", public, set()))
