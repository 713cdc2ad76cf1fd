"""Other tools' conventions, turned into problems and arrays."""

from convexlin.adapters.liblinear import LiblinearModel
from convexlin.adapters.libsvm_model import LibsvmModel
from convexlin.adapters.model_files import load_model_file

__all__ = ["LiblinearModel", "LibsvmModel", "load_model_file"]
