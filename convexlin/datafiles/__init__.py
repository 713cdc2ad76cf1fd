"""Data files: CSV, TSV, ARFF, Parquet and LIBSVM text become ``X`` and ``y``, or an error that names the cell."""

from convexlin.datafiles.dataset import Dataset
from convexlin.datafiles.matching import encoding_of, new_rows, taking
from convexlin.datafiles.reading import read
from convexlin.datafiles.training import Roles, training_set
from convexlin.records.dialect import Dialect

__all__ = ["Dataset", "Dialect", "Roles", "encoding_of", "new_rows", "read", "taking", "training_set"]
