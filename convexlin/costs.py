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
#: One row of the working set, in one step of SMO.
SMO_ROW = 6
#: The interpreter's part of one Newton step.
INTERPRETER = 200_000


def cholesky(side: float) -> float:
    return CHOLESKY * side**3


def dense_outer_product(columns: int) -> float:
    """Adding one dense row to a Gram matrix: it is copied and turned, and then multiplied."""
    return 2 * columns + DENSE_PRODUCT * columns**2
