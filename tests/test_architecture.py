"""Each layer imports only those before it, and slow packages load only when used."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import convexlin as cl

PACKAGE = Path(cl.__file__).parent
LAYERS = [
    {"errors", "lazy", "costs", "watch"},
    {"linalg"},
    {"data", "cvxpy_lock"},
    {"validation", "frames"},
    {"kernels", "losses", "penalties"},
    {"model"},
    {"verifier", "prediction", "inference"},
    {"records", "summary"},
    {"solution", "results"},
    {"saving"},
    {"solvers"},
    {"programs"},
    {"duality"},
    {"formulation"},
    {"primal", "dual"},
    {"api"},
    {"multiclass", "paths", "perceptron_rule", "proofs"},
    {"calibration", "adapters", "selection"},
    {"auditing"},
    {"estimators", "teaching", "datafiles"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


PRESETS = {"LeastSquares", "Logistic", "Softmax", "HardMarginSVM", "SoftMarginSVM", "Perceptron"}
PRESETS |= {"Poisson", "Quantile", "Huber", "SVR", "NuSVM", "OneClassSVM"}
MODEL_CLASSES = PRESETS | {"Model", "Problem"}


def module_name(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(file): ast.parse(file.read_text(encoding="utf-8")) for file in sorted(PACKAGE.rglob("*.py"))}


def layer_of(module):
    return [*module.split("."), "__init__"][1]


def modules_in(*layers):
    return [module for module in TREES if layer_of(module) in layers]


def imported(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape these tests"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def dependencies(module):
    """The package's modules that this one imports anywhere: at its top, in a function, or for annotations."""
    names = imported(ast.walk(TREES[module]))
    return {name if name in TREES else name.rpartition(".")[0] for name in names} & TREES.keys()


def named_classes(module, node):
    """The models' classes under a node. Some losses have the name of a preset, and do not count."""
    losses = {name.rpartition(".")[2] for name in imported(ast.walk(TREES[module])) if ".losses." in name}
    names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)} - losses
    attributes = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return MODEL_CLASSES & (names | {part.attr for part in attributes if "losses" not in ast.unparse(part.value)})


def is_switch(node):
    if isinstance(node, ast.Call):
        return ast.unparse(node.func) in ("isinstance", "issubclass")
    return isinstance(node, ast.MatchClass) or (isinstance(node, ast.Compare) and "type(" in ast.unparse(node.left))


@pytest.mark.parametrize("module", TREES)
def test_layers(module):
    later = {other for other in dependencies(module) if LEVEL[layer_of(other)] > LEVEL[layer_of(module)]}
    assert later == set()


@pytest.mark.parametrize("module", TREES)
def test_only_pages_need_cvxpy(module):
    def packages(nodes):
        return {name.partition(".")[0] for name in imported(nodes)}

    assert "ecos" not in packages(ast.walk(TREES[module]))
    if layer_of(module) not in ("losses", "penalties", "model", "programs", "duality", "formulation", "primal", "dual"):
        assert "cvxpy" not in packages(ast.walk(TREES[module]))


def test_solving_does_not_load_cvxpy():
    model = "cl.Model([[0], [1], [2]], [1, 0, 3], loss=cl.losses.Poisson(), bounds=(0, None))"
    script = f"import sys, convexlin as cl; cl.solve({model}); print('cvxpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_no_circle_of_imports():
    graph = {module: dependencies(module) for module in TREES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(TREES)


@pytest.mark.parametrize("module", modules_in("solvers", "verifier"))
def test_solvers_and_verifier_know_no_preset(module):
    assert named_classes(module, TREES[module]) & PRESETS == set()
    assert "convexlin.model.presets" not in dependencies(module)
    attributes = {node.attr for node in ast.walk(TREES[module]) if isinstance(node, ast.Attribute)}
    assert attributes & {"l1", "l2", "C", "page", "options"} == set()


def test_the_verifier_reaches_no_solver():
    reached = set(modules_in("verifier"))
    while further := set().union(*map(dependencies, reached)) - reached:
        reached |= further
    assert "convexlin.data.rows" in reached
    assert reached.isdisjoint(modules_in("solvers"))


def test_few_switches_on_the_class_of_a_model():
    switches = [
        f"{module}:{node.lineno}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if is_switch(node) and named_classes(module, node)
    ]
    assert 0 < len(switches) <= 30, switches


def test_data_starts_threads_only_in_reduce():
    """Apart from one loop over scores, which does not read X, and one that divides X by columns."""
    callers = {
        f"{module.rpartition('.')[2]}.{function.name}"
        for module in modules_in("data")
        for function in ast.walk(TREES[module])
        if isinstance(function, ast.FunctionDef) and "in_parts(" in ast.unparse(function)
    }
    assert callers - {"loss_passes.weighted", "products.own_products"} == {"storage.reduce", "storage._by_stages"}


def test_no_module_shares_a_name_with_a_function():
    assert not {name for name in cl.__all__ if callable(getattr(cl, name))} & LEVEL.keys()


def test_every_public_name_is_documented():
    assert [name for name in cl.__all__ if not getattr(cl, name).__doc__] == []


def test_import_is_light():
    slow = "{'cvxpy', 'numba', 'sklearn', 'matplotlib', 'duckdb', 'joblib', 'flint'}"
    script = f"import sys, convexlin; print(sorted({slow} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
