"""The pieces of a formula that depend on a problem's options, and the section that introduces them."""

from __future__ import annotations

from convexlin import kernels
from convexlin.model import Problem
from convexlin.teaching.derivation.document import Line, Section
from convexlin.teaching.derivation.notation import number, simplest, superscript
from convexlin.teaching.inputs import is_margin_model, is_textbook, parameters
from convexlin.validation import printable

MOST_NAMES = 12
_PARAMETERS = {
    "C": "C",
    "l1": "l₁",
    "l2": "l₂",
    "strength": "γ",
    "delta": "δ",
    "q": "q",
    "epsilon": "ε",
    "power": "ρ",
    "nu": "ν",
}

# What every model's derivation says at the same step.
WEAK_DUALITY = "Put these back into $L$. Every feasible point of what is left bounds the primal from below."
KKT_SUFFICES = (
    "The problem is convex and its constraints are affine, so these conditions hold at every optimum and only there."
)


def labelled(label: str, *lines: Line | None) -> list[Line]:
    """The lines that apply, with the label on the first."""
    return [line._replace(label="" if k else label) for k, line in enumerate(filter(None, lines))]


class Symbols:
    """A piece that does not apply is empty, or ``None`` if it is a whole line."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.intercept, self.kernel = problem, problem.intercept, problem.kernel is not None
        self.weighted = bool((problem.sample_weight != 1).any())
        self.k = k = "ₖ" if problem.score_shape else ""
        self.over_k = "Σₖ " * bool(k)
        self.x = "φ(xᵢ)" if self.kernel else "xᵢ"
        self.score = f"{self.x}ᵀw{k}" + f" + b{k}" * self.intercept
        if problem.offset is not None:
            self.score += f" + oᵢ{k}"
        self.less_score = " − " + self.score.replace("+", "−")
        self.margin = f"yᵢ({self.score})" if self.intercept else f"yᵢ{self.score}"

        self.side = side = problem.constraints is not None
        left = f"G{k}w{k}" + f" + g{k}b{k}" * self.intercept
        left = f"Σₖ ({left})" if k else left
        self.side_constraint = Line("", f"{left} ≤ h", "multiplier $ν$") if side else None
        self.side_sign = Line("", "ν ≥ 0", "in the rows of inequalities") if side else None
        self.side_slackness = Line("", f"νᵀ({left} − h) = 0") if side else None
        self.side_term = f" + νᵀ({left} − h)" * side
        self.side_gradient = f" − G{k}ᵀν" * side
        self.side_cost = " − hᵀν" * side
        self.side_balance = f"g{k}ᵀν" if side else "0"

    def balance(self, total: str, label: str = "", note: str = "") -> Line | None:
        """What minimising over ``b`` demands of the signed multipliers' ``total``."""
        return Line(label, f"{total} = {self.side_balance}", note) if self.intercept else None


def setting(problem: Problem, symbols: Symbols, numbers: bool) -> Section:
    """The symbols; with ``numbers``, also the problem's sizes, options and names."""
    if problem.score_shape:
        target = "a class: $Yᵢₖ$ is 1 if it is in class $k$, and 0 if not"
    else:
        target = "a target $yᵢ$" if problem.classes is None else "a label $yᵢ = ±1$"
    if problem.page == "one_class":
        target = "no label"
    text = f"Each of $n$ samples has $d$ features $xᵢ$ and {target}. Its score is $fᵢ{symbols.k} = {symbols.score}$."
    text += " There is no intercept." * (not problem.intercept)
    if problem.offset is not None:
        text += " The offsets $o$ are given."
    if symbols.weighted:
        share = "" if is_margin_model(problem) else ", and $pᵢ$ is its share of the total"
        text += f" Its weight is $sᵢ${share}; a sample of weight 0 is left out."
    elif problem.page != "model" and not is_textbook(problem):
        text += " Its weight is $sᵢ = 1$, so its share of the total is $pᵢ = 1/n$."
    if symbols.kernel:
        text += " The features $φ$ are known only through the kernel, $k(x, z) = φ(x)ᵀφ(z)$."
    if symbols.side:
        text += " The side constraints are the rows of one system with the right side $h$; a row may be an equality."
    if not numbers:
        return Section("Setting", text)

    values = [f"n = {len(problem.kept)}", f"d = {problem.n_features}"]
    for name, value in parameters(problem).items():
        if name in _PARAMETERS and (value or name == "epsilon"):
            values.append(f"{_PARAMETERS[name]} = {number(simplest(value or 0.0))}")
    lines = [Line("", ", ".join(values)), *(Line("", f"k(x, z) = {k}") for k in _kernel_formula(problem.kernel))]
    return Section("Setting", text, tuple(lines), _names(problem))


def _kernel_formula(kernel: kernels.Kernel | None) -> list[str]:
    if not isinstance(kernel, kernels.RBF | kernels.Laplacian | kernels.Polynomial | kernels.Sigmoid):
        return []
    gamma = "" if kernel.gamma == 1 else number(simplest(kernel.gamma))
    if isinstance(kernel, kernels.RBF | kernels.Laplacian):
        return [f"exp(−{gamma}‖x − z‖{'²' if isinstance(kernel, kernels.RBF) else '₁'})"]
    inner = f"{gamma}xᵀz" + f" + {number(simplest(kernel.coef0))}".replace("+ −", "− ") * bool(kernel.coef0)
    return [f"({inner}){superscript(kernel.degree)}" if isinstance(kernel, kernels.Polynomial) else f"tanh({inner})"]


def _names(problem: Problem) -> tuple[tuple[str, str], ...]:
    classes = [] if problem.classes is None else list(problem.classes[:MOST_NAMES])
    symbols = [f"class ${k + 1}$" for k in range(len(classes))] if problem.score_shape else ["$y = −1$", "$y = +1$"]
    names = [] if classes == [-1, 1] and not problem.score_shape else list(zip(symbols, classes, strict=False))
    names += [(f"feature ${j + 1}$", name) for j, name in enumerate((problem.feature_names or ())[:MOST_NAMES])]
    return tuple((symbol, printable(name)) for symbol, name in names)
