"""The measured constants of the cost models, by which methods are chosen.

The unit is one multiply-add of a plain pass over dense rows, so that the choices depend little on the processor.
``python -m benchmarks.costs`` measures each constant again, and prints it beside the value here. Only their order of
magnitude matters: a wrong choice is slower, and never less accurate.
"""

#: A stored entry of a sparse row, in a pass.
SPARSE_ENTRY = 4
#: Starting on a row, in a pass.
ROW = 8
#: Reaching a row in random order.
RANDOM_ROW = 40
#: The exponential and its arithmetic, for one score.
EXPONENTIAL = 10
#: Moving one score along a step, and finding the loss's slope there.
SCORE_UPDATE = 15
#: The arithmetic on one probability, for a gradient or a variance.
PROBABILITY = 8
#: One score, in a product with softmax's curvature.
COUPLED_SCORE = 6
#: One row's weight, in the Hessian's block for a pair of classes.
PAIR_WEIGHT = 15
#: What each class adds to a multiply-add, in a pass that serves several.
CLASS = 1 / 4
#: A multiply-add in twice the precision.
EXACT = 10
#: An entry, in a summary of the columns.
SURVEY = 3
#: The arithmetic on one coefficient, in one step of an iteration.
COEFFICIENT = 20
#: An entry of a square matrix, each time that NumPy makes a changed copy of it.
MATRIX_ENTRY = 10
#: Copying an entry of a row into a column.
TRANSPOSED_ENTRY = 2
#: A multiply-add of a product of dense matrices, which stay in the cache.
DENSE_PRODUCT = 1 / 10
#: A multiply-add of the inner products of sparse rows.
SPARSE_PRODUCT = 1 / 2
#: A pair of stored entries, added to a Gram matrix one by one.
SCATTERED_PRODUCT = 3
#: A Cholesky factorisation, over the cube of its side.
CHOLESKY = 1 / 12
#: Summing a Hessian in single precision, as a share of double precision.
SINGLE_PRECISION = 0.75
#: A kernel's value, beside its inner product.
KERNEL_VALUE = 7
#: A multiply-add of that inner product, for dense rows.
KERNEL_PRODUCT = 1 / 3
#: Reading an entry of a Gram matrix that is held whole.
HELD_ENTRY = 2
#: Reading one from a cache of rows.
CACHED_ENTRY = 4
#: One row of the working set, in one step of SMO.
SMO_ROW = 6
#: The interpreter's part of one Newton step.
INTERPRETER = 200_000


def cholesky(side: float) -> float:
    return CHOLESKY * side**3


def block_upkeep(side: float) -> float:
    """Gathering, copying and multiplying a square block, about ten times in a solve on it."""
    return 10 * MATRIX_ENTRY * side**2


def dense_outer_product(columns: int) -> float:
    """Adding one dense row to a Gram matrix: it is copied and turned, and then multiplied."""
    return TRANSPOSED_ENTRY * columns + DENSE_PRODUCT * columns**2
