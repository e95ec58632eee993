"""An Elman network's weights, checked and sparse, and their stored form."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lutlm.errors import NetworkError, require_choice
from lutlm.support.arrays import Floats
from lutlm.text.vocabulary import Vocabulary

Matrix: TypeAlias = Any  # a `scipy.sparse.csc_array` of float64

ACTIVATIONS = "heaviside", "relu"
PROJECTIONS = "softmax", "sparsemax", "normalise"
MOST_SUBSTEPS = 1000
BYTES_PER_WEIGHT = 64  # at the peak of building, running and saving, for estimates of memory

MATRICES = "recurrent", "input", "symbol_codes", "output", "mask"
VECTORS = "bias", "initial", "output_bias"
OPTIONS = "activation", "projection", "substeps", "rescale"


@dataclass(frozen=True, eq=False)
class Weights:
    """`ElmanNetwork` describes the fields."""

    recurrent: Matrix
    input: Matrix
    symbol_codes: Matrix
    bias: Floats
    initial: Floats
    readout: tuple[tuple[Matrix, Floats], ...]
    output: Matrix
    output_bias: Floats
    mask: Matrix
    activation: str
    projection: str
    substeps: int
    rescale: bool

    def __post_init__(self) -> None:
        require_choice("activation", self.activation, ACTIVATIONS, NetworkError)
        require_choice("projection", self.projection, PROJECTIONS, NetworkError)
        if type(self.substeps) is not int or not 1 <= self.substeps <= MOST_SUBSTEPS:
            raise NetworkError(f"There are {self.substeps} sub-steps; give 1 to {MOST_SUBSTEPS}.")
        for name, values, shape in self._parts():
            _check_part(name, values, shape)
        reads_initial = self.output[:, [] if self.readout else np.flatnonzero(self.initial < 0)]
        if np.isneginf(reads_initial.data).any():
            raise NetworkError(
                "A unit that starts below 0 has an output weight of -inf, which makes a logit of "
                "+inf; start it at 0 or above."
            )

    @property
    def units(self) -> int:
        return int(self.recurrent.shape[0])

    @property
    def tokens(self) -> int:
        return int(self.symbol_codes.shape[1]) + 1

    @property
    def readout_units(self) -> int:
        return sum(len(bias) for _, bias in self.readout)

    @property
    def count(self) -> int:
        """How many weights are not 0."""
        parts = (
            values for name, values, _ in self._parts() if name not in ("initial", "symbol_codes")
        )
        return sum(int(np.count_nonzero(_entries(values))) for values in parts)

    @cached_property
    def symbol_input(self) -> Matrix:
        """What each symbol adds to each unit."""
        return as_matrix("input", self.input @ self.symbol_codes)

    def to_stored(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The arrays have the names of `ElmanNetwork`'s arguments.

        The readout's are `readout0`, `readout0_bias` and so on. A vector is float64. A matrix is
        in compressed columns: `NAME/offsets` (int64), `NAME/rows` (int32) and `NAME/weights`
        (float64). The description has `activation`, `projection`, `substeps`, `rescale`,
        `readout_layers`, and each matrix's number of `rows`.
        """
        arrays, rows = {}, {}
        for name, values, shape in self._parts():
            if len(shape) == 1:
                arrays[name] = values
                continue
            rows[name] = shape[0]
            arrays[f"{name}/offsets"] = values.indptr.astype(np.int64)
            arrays[f"{name}/rows"] = values.indices.astype(np.int32)
            arrays[f"{name}/weights"] = values.data
        options = {name: getattr(self, name) for name in OPTIONS}
        return options | {"rows": rows, "readout_layers": len(self.readout)}, arrays

    @classmethod
    def from_stored(cls, description: Mapping[str, Any], arrays: Mapping[str, Any]) -> Weights:
        def matrix(name: str) -> Matrix:
            values, rows, offsets = (arrays[f"{name}/{p}"] for p in ("weights", "rows", "offsets"))
            if (values.dtype, rows.dtype, offsets.dtype) != (np.float64, np.int32, np.int64):
                raise ValueError(f"{name} has an array of the wrong type")
            shape = description["rows"][name], len(offsets) - 1
            # SciPy's own check follows the offsets before it has checked them.
            if (np.diff(offsets) < 0).any() or offsets[-1] != len(values):
                raise ValueError(f"{name} has offsets out of order")
            stored = sparse.csc_array((values, rows, offsets), shape, copy=True)
            stored.check_format(full_check=True)
            return as_matrix(name, stored)

        layers = (f"readout{layer}" for layer in range(description["readout_layers"]))
        fields: dict[str, Any] = {
            **{name: matrix(name) for name in MATRICES},
            **{name: as_vector(name, arrays[name]) for name in VECTORS},
            **{name: description[name] for name in OPTIONS},
            "readout": tuple((matrix(n), as_vector(n, arrays[f"{n}_bias"])) for n in layers),
        }
        return cls(**fields)

    def _parts(self) -> list[tuple[str, Any, tuple[int, ...]]]:
        """Each array's name, its values, and the shape that the others call for."""
        units, width, code_size = self.units, self.units, self.symbol_codes.shape[0]
        parts: list[tuple[str, Any, tuple[int, ...]]] = [
            ("recurrent", self.recurrent, (units, units)),
            ("input", self.input, (units, code_size)),
            ("symbol_codes", self.symbol_codes, (code_size, self.tokens - 1)),
            ("bias", self.bias, (units,)),
            ("initial", self.initial, (units,)),
        ]
        for layer, (matrix, bias) in enumerate(self.readout):
            parts.append((f"readout{layer}", matrix, (matrix.shape[0], width)))
            parts.append((f"readout{layer}_bias", bias, (width := matrix.shape[0],)))
        return [
            *parts,
            ("output", self.output, (self.tokens, width)),
            ("output_bias", self.output_bias, (self.tokens,)),
            ("mask", self.mask, (self.tokens, width)),
        ]


def assemble(vocabulary: Vocabulary, **given: Any) -> Weights:
    """Weights from `ElmanNetwork`'s arguments, with its defaults for those left out or None."""
    tokens, output = len(vocabulary.tokens), as_matrix("output", given["output"])
    parts = {
        "symbol_codes": sparse.identity(tokens - 1),
        "mask": sparse.csc_array(output.shape),
        "output_bias": np.zeros(tokens),
        "readout": (),
        "activation": "heaviside",
        "projection": "softmax",
        "substeps": 1,
        "rescale": False,
    } | {name: value for name, value in given.items() if value is not None}
    for name in "recurrent", "input", "symbol_codes", "mask":
        parts[name] = as_matrix(name, parts[name])
    for name in VECTORS:
        parts[name] = as_vector(name, parts[name])
    layers = ((as_matrix("readout", m), as_vector("readout", b)) for m, b in parts["readout"])
    parts["substeps"], parts["rescale"] = operator.index(parts["substeps"]), bool(parts["rescale"])
    parts |= {"output": output, "readout": tuple(layers)}
    return Weights(**parts)


def as_matrix(name: str, values: Any) -> Matrix:
    """A copy in compressed columns, with no repeats and no zeros."""
    try:
        dense_or_sparse = values if sparse.issparse(values) else np.asarray(values, np.float64)
        matrix = sparse.csc_array(dense_or_sparse, dtype=np.float64, copy=True)
    except (TypeError, ValueError) as error:
        raise NetworkError(f"`{name}` is not a matrix ({error}); give a 2-D array.") from error
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def as_vector(name: str, values: Any) -> Floats:
    try:
        return np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise NetworkError(f"`{name}` is not a vector ({error}); give a 1-D array.") from error


def _entries(values: Any) -> Floats:
    return np.asarray(values.data if sparse.issparse(values) else values)


def _check_part(name: str, values: Any, shape: tuple[int, ...]) -> None:
    if values.shape != shape:
        raise NetworkError(
            f"`{name}` has the shape {values.shape}, but the network's other sizes call for "
            f"{shape}. Rows are the units that are fed, and the output has one for </s> last."
        )
    entries, is_logit = _entries(values), name.startswith("output")
    if len(faulty := entries[~(np.isfinite(entries) | (is_logit & (entries < 0)))]):
        allowed = "finite numbers, or -inf for a probability of 0" if is_logit else "finite numbers"
        raise NetworkError(f"`{name}` holds {faulty[0]}; give {allowed}.")
