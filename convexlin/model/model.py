"""Any loss with any penalty."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from convexlin import frames, validation
from convexlin.kernels import as_kernel
from convexlin.linalg import Array, read_only
from convexlin.linalg.threads import own_threads
from convexlin.losses import Loss, PiecewiseLoss, SmoothLoss
from convexlin.losses.written import Written
from convexlin.model.bounds import Bounds
from convexlin.model.constraints import SideConstraints
from convexlin.model.labels import numbered
from convexlin.model.margin import FreeMargin, Shortfall
from convexlin.model.risk import PiecewiseRisk, Risk, SmoothRisk
from convexlin.model.training_set import TrainingSet
from convexlin.penalties import ElasticNet, Penalty
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.data.rows import Rows
    from convexlin.model.additions import Addition, Variables

LARGEST_FACTORED = 10_000  # the side of a matrix; the work grows with its cube
_QUICK_SIDE, _QUICK_SEARCH = 1000, 50_000  # of a matrix to factor, and entries to search, that take a moment
_WIDE = 300  # columns, below which it never pays to factor the rows instead


class Model(TrainingSet):
    """Minimise ``(1/S) Σ sᵢ ℓ(yᵢ, fᵢ) + R(w)``, where ``f = Xw + b + offset`` and ``S = Σs``.

    ``loss`` is one of ``convexlin.losses``, or a function of ``y`` and ``f`` that writes it in CVXPY, with one entry
    per sample. ``penalty`` is one of ``convexlin.penalties``. ``bounds`` on ``w`` are
    ``(lower, upper)``, each ``None``, a number or one per column; or a dictionary of such pairs by column. A ``kernel``
    needs a ridge penalty. ``alpha`` is the dual variable ``θ``, for which ``Xᵀθ ∈ ∂R(w)``.

    >>> import convexlin as cl
    >>> median = cl.Model([[0], [1], [2], [3], [4]], [0, 1, 2, 3, 40], loss=cl.losses.Quantile(0.5))
    >>> cl.solve(median).w.round(9).tolist()
    [1.0]
    """

    #: Whether ``alpha`` has a meaning for a row of weight 0, as a residual has.
    has_alpha_without_weight: ClassVar[bool] = False

    #: The model's own options, such as ``C`` or ``l2``.
    options: dict[str, Any]
    loss: Loss
    penalty: Penalty
    #: The weighted sum of the losses, as a function of the scores.
    risk: Risk
    bounds: Bounds | None
    constraints: SideConstraints | None = None
    #: The side constraints on ``z``.
    centred_constraints: SideConstraints | None = None
    #: The constraints and terms that only CVXPY can state. They come after ``constraints``.
    additions: tuple[Addition, ...] = ()
    free_margin: FreeMargin | None = None
    classes: Array | None = None
    #: The shape of one sample's score, and so of ``b``.
    score_shape: tuple[int, ...] = ()
    #: The targets of the rows kept. Two classes are −1 and +1, and more are numbered.
    target: Array
    offset: Array | None
    _y: Array

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        loss: Loss | Callable[[Array, Any], Any],
        penalty: Penalty | None = None,
        kernel: Any = None,
        intercept: bool = True,
        sample_weight: Any = None,
        offset: Any = None,
        bounds: Any = None,
    ) -> None:
        self._build(X, y, {"loss": loss, "penalty": penalty}, kernel, intercept, sample_weight, offset, bounds)

    @own_threads()
    def _build(
        self, X: Any, y: Any, options: dict[str, Any], kernel: Any, intercept: Any,
        sample_weight: Any = None, offset: Any = None, bounds: Any = None,
    ) -> None:  # fmt: skip
        self._read_options(**options)
        super().__init__(X, sample_weight, intercept, as_kernel(kernel))
        self._set(_indexes=self._indexes | frames.indexes_of(offset=offset))
        self._read_targets(y)
        self._set(offset=None if offset is None else validation.as_offset(offset, self.n_samples, self.score_shape))
        self._set(bounds=Bounds.of(bounds, self._columns))
        self._set(penalty=self._resolved(self.penalty), risk=self._risk())

    def _read_options(self, **options: Any) -> None:
        """Validate what ``replace`` may change, and set ``options``, ``loss`` and ``penalty``."""
        loss, penalty = options["loss"], ElasticNet() if options["penalty"] is None else options["penalty"]
        if callable(loss) and not isinstance(loss, type | Loss):
            loss = Written(loss)
        if not isinstance(loss, SmoothLoss | PiecewiseLoss | Written) or loss.hard:
            raise refuse("loss", f"must be one from convexlin.losses, such as Huber(1.0), or a function, not {loss!r}")
        if not isinstance(penalty, Penalty):
            raise refuse("penalty", f"must be one from convexlin.penalties, such as ElasticNet(l2=1), not {penalty!r}")
        self._set(options={"loss": loss, "penalty": penalty}, loss=loss, penalty=penalty)

    def _read_targets(self, y: Any) -> None:
        frames.require_same_index(self._indexes | frames.indexes_of(y=y))
        if not self.loss.most_classes:
            values = validation.as_vector(y, "y", self.n_samples)
            if not (possible := self.loss.accepts(values)).all():
                row = possible.argmin()
                complaint = f"must hold {self.loss.targets} for the {self.loss.name} loss, but has {values[row]:g}"
                raise refuse("y", complaint, (row,))
            self._set(_y=values, target=self.of_kept(values), classes=None, score_shape=())
            return
        labels = validation.as_labels(y, self.n_samples)
        classes, numbers = numbered(labels, self.kept, self.loss.most_classes, self.name)
        self._set(_y=labels, classes=read_only(classes))
        if self.loss.most_classes == 2:
            self._set(target=2.0 * numbers - 1, score_shape=())
        else:
            self._set(target=numbers, score_shape=(len(classes),))

    @property
    def _columns(self) -> frames.ColumnIndex:
        return frames.ColumnIndex(self.n_features, self.feature_names, bool(self.score_shape))

    def _resolved(self, penalty: Penalty) -> Penalty:
        penalty = penalty.on(self._columns)
        if self.kernel is not None and self.bounds is not None:
            raise refuse("bounds", "need explicit coefficients w, which a non-linear kernel does not have")
        if self.kernel is not None and not penalty.plain_ridge and not self.loss.hard:
            raise refuse("kernel", "needs a ridge penalty alone: one l2 > 0 for all columns, and no l1 or groups")
        return penalty

    def _loss_weights(self) -> Array:
        return np.asarray(self.weight / self.weight.sum())

    def _risk(self) -> Any:
        if isinstance(self.loss, Written):  # only CVXPY evaluates it
            return None
        offset = None if self.offset is None else self.of_kept(self.offset)
        kind: Any = SmoothRisk if isinstance(self.loss, SmoothLoss) else PiecewiseRisk
        risk: Risk = kind(self.loss, self.target, self._loss_weights(), offset, self.intercept)
        return risk

    @own_threads()
    def replace(self, *, y: Any = None, **options: Any) -> Self:
        """The same problem with other targets or ``options``, or other fields of its penalty. ``X`` is shared."""
        given = self.options | options
        for name in options.keys() - self.options.keys():
            if name.startswith("_") or name not in getattr(given.get("penalty"), "__dataclass_fields__", ()):
                raise refuse(name, f"is not an option that {type(self).__name__} can replace")
            given["penalty"] = dataclasses.replace(given["penalty"], **{name: given.pop(name)})
        twin = self.variant()
        twin._read_options(**given)
        if y is not None or twin.loss != self.loss:
            twin._read_targets(self._y if y is None else y)
        if twin.score_shape != self.score_shape and (self.constraints or self.bounds or self.offset is not None):
            raise refuse("y", "has another number of classes than the offset, bounds or constraints were given for")
        twin._set(penalty=twin._resolved(twin.penalty))
        if twin.target is not self.target or options.keys() - {"l1", "l2", "strength", "penalty"}:
            twin._set(risk=twin._risk())
        return twin

    def subject_to(self, constraints: Callable[[Any, Any], Any]) -> Self:
        """The same problem under convex side constraints, which a function writes in CVXPY for ``w`` and ``b``.

        A data frame's names serve as positions: ``w["debt"]``, or ``w[["young", "old"]]``.

        >>> import convexlin as cl
        >>> ordered = cl.LeastSquares([[1, 0], [0, 1]], [3, 1], intercept=False).subject_to(lambda w, b: [w[0] <= w[1]])
        >>> cl.solve(ordered).w.round(9).tolist()
        [2.0, 2.0]
        """
        from convexlin.model.additions import convex_constraints, written_by

        self.require_explicit("subject_to")
        written, variables = written_by(constraints, self._columns, self.score_shape, self.intercept, "subject_to")
        return self.extended(convex_constraints(written), variables)

    def plus(self, term: Callable[[Any, Any], Any]) -> Self:
        """The same problem with a convex term added to its objective, which a function writes as in ``subject_to``."""
        from convexlin.model.additions import convex_term, written_by

        self.require_explicit("plus")
        written, variables = written_by(term, self._columns, self.score_shape, self.intercept, "plus")
        return self.extended([convex_term(written)], variables)

    def extended(self, parts: Sequence[Any], variables: Variables) -> Self:
        """The same problem with constraints or terms in these CVXPY variables. Affine constraints become arrays."""
        from convexlin.model import additions, affine

        w, b = variables["w"], variables["b"]
        if not parts:
            return self
        if not self.additions and self.free_margin is None and affine.are_affine(parts, w, b):
            self.require_constrainable()
            return self.constrained(affine.read_constraints(parts, w, b))
        return self.variant(additions=self.additions + additions.frozen(parts, variables))

    def constrained(self, constraints: SideConstraints) -> Self:
        """The same problem under further side constraints, given as arrays."""
        from convexlin.model.feasibility import require_feasible

        self.require_constrainable()
        if not constraints.h.size:  # w[mask] >= 0 has no rows if the mask selects nothing
            return self
        joined = self.constraints.joined(constraints) if self.constraints else constraints
        require_feasible(joined, self.bounds, self.n_features, self.intercept)
        return self.variant(constraints=joined, centred_constraints=joined.centred(self.centre))

    def require_constrainable(self) -> None:
        if self.free_margin is not None:
            raise refuse("subject_to", f"needs a fixed margin, as in SoftMarginSVM, which {self.name} does not have")
        self.require_explicit("subject_to")
        self.require_factorable(self.rows.d * self.scores_per_row, "coefficients", "under side constraints")

    def require_explicit(self, method: str) -> None:
        if self.kernel is not None:
            raise refuse(method, "needs explicit coefficients w, which a non-linear kernel does not have")

    def require_certifiable(self) -> None:
        """Refuse, before any work, a problem whose solution or certificate would be past a limit."""
        require_problem(self)
        if self.kernel is not None and isinstance(self.loss, SmoothLoss):
            self.require_factorable(self.rows.n, "rows", "for a smooth loss under a kernel")
        elif self.kernel is None and not self.loss.hard and not (self.loss.quadratic and self.is_wide):
            free = int(np.count_nonzero(self.penalty.free(self.rows.d))) * self.scores_per_row
            self.require_factorable(free, "coefficients", "without a penalty; set l2 > 0")

    def require_factorable(self, count: int, of: str, case: str) -> None:
        if count > LARGEST_FACTORED:
            raise refuse("X", f"gives {count:,} {of}, past the limit of {LARGEST_FACTORED:,} {case}")

    def sample(self, chosen: Array) -> Self:
        """The mean of a smooth loss over some of the ``rows``, for a solver to start from."""
        assert isinstance(self.risk, SmoothRisk)
        parts = {"rows": self.rows.take(chosen), "weight": self.weight[chosen], "target": self.target[chosen]}
        return self.variant(**parts, risk=self.risk.take(chosen))

    def at_margin(self, rho: float, unit: float) -> Self:
        """The problem with its free margin fixed, less the reward for it. Scores are judged against ``unit``."""
        assert self.free_margin is not None
        intercept = self.intercept and not self.free_margin.is_intercept
        risk = PiecewiseRisk(Shortfall(rho), self.target, self.risk.weight, None, intercept)
        risk.unit = unit
        return self.variant(loss=risk.loss, risk=risk, intercept=intercept, free_margin=None)

    def on_rows(self, rows: Rows) -> Self:
        """The linear problem on other features of the same samples, for a penalty that treats all columns alike."""
        sizes = np.sqrt(rows.column_squares(self.weight) / self.weight.sum())
        uncentred = {"centre": np.zeros(rows.d), "centred": self.centred[:0], "flattened": None}
        return self.variant(rows=rows, column_sizes=sizes, kernel=None, gram=None, header=frames.Header(), **uncentred)

    def alpha_of(self, theta: Array) -> Array:
        """The dual variable as users know it, for the rows kept."""
        return theta

    def theta_of(self, alpha: Array) -> Array:
        """The inverse of ``alpha_of``."""
        return alpha

    def alpha_without_weight(self, y: Array, f: Array) -> Array:
        """``alpha`` for rows of weight 0, which have these targets and scores."""
        return np.zeros(f.shape)

    @property
    def name(self) -> str:
        return type(self).__name__ if type(self) is not Model else f"the {self.loss.name} loss"

    @property
    def title(self) -> str:
        """The model's name in a certificate."""
        return f"{self.loss.name} loss" + (f" with {type(self.penalty).__name__}" if self.penalty else "")

    @property
    def page(self) -> str:
        """The name of the model's module and function in ``primal/`` and ``dual/``."""
        return "model"

    @property
    def y(self) -> Array:
        """The targets or labels as given."""
        return read_only(self._y)

    @property
    def scores_per_row(self) -> int:
        return math.prod(self.score_shape)

    @property
    def is_wide(self) -> bool:
        """Whether ``X`` is better factored from the side of its rows."""
        return self.rows.d > max(self.rows.n, _WIDE) and self.rows.n <= LARGEST_FACTORED

    @property
    def has_long_steps(self) -> bool:
        """Whether one call of a library could take seconds: a factorisation, or the search for overlap."""
        side = self.rows.n if self.kernel else self.rows.d * self.scores_per_row
        return side > _QUICK_SIDE or (self.loss.hard and self.rows.stored > _QUICK_SEARCH)

    @property
    def is_constrained(self) -> bool:
        return self.bounds is not None or self.constraints is not None

    @property
    def is_open(self) -> bool:
        """Whether some of it is known only in CVXPY, so that it is solved and checked as a CVXPY problem."""
        return bool(self.additions) or isinstance(self.loss, Written)

    @property
    def is_feasibility_problem(self) -> bool:
        """Whether there is nothing to minimise, as for the perceptron."""
        return self.loss.hard and not self.penalty

    def __repr__(self) -> str:
        shown = {**self.options, "kernel": self.kernel, "intercept": None if self.intercept else False}
        options = "".join(f", {name}={value!r}" for name, value in shown.items() if value is not None)
        remarks = {
            " with an offset": self.offset is not None,
            " within bounds": self.bounds,
            f" under {len(self.constraints.h) if self.constraints else 0} side constraints": self.constraints,
            " with additions in CVXPY": self.additions,
        }
        said = "".join(remark for remark, applies in remarks.items() if applies)
        return f"{type(self).__name__}({self.n_samples}×{self.n_features}{options}){said}"


#: Every model, under the name that says what it is to a solver.
Problem = Model


def require_problem(problem: Any, *, may_be_open: bool = False) -> Model:
    if not isinstance(problem, Model):
        raise refuse("problem", f"must be a model such as SoftMarginSVM(X, y), not {type(problem).__name__}")
    if problem.is_open and not may_be_open:
        raise refuse("problem", "has a constraint, a term or a loss in CVXPY, which this function cannot take")
    return problem
