import ast
import runpy


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_our_plugins_and_the_examples_import_only_what_is_promised(pytestconfig):
    root = pytestconfig.rootpath
    public = runpy.run_path(str(root / "docs" / "generate.py"))["public_names"]()
    promised = {*public, *(f"{module}.{name}" for module, names in public.items() for name in names)}
    packages = [*root.glob("plugins/*/ascendcore_*"), *root.glob("examples/plugins/*/ascendcore_*")]
    used = {
        name
        for package in packages
        for path in package.rglob("*.py")
        for name in imports(path)
        if name.startswith("ascendcore") and name.partition(".")[0] != package.name
    }
    assert {"ascendcore.hookimpl", "ascendcore_numpy.events.Access"} <= used
    assert used - promised == set(), "export them, and list their module in docs/generate.py"
