from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_LineScores = tuple[NDArray[np.float64], int, int]

def available_kernels() -> list[str]: ...
def refine(
    blocks: _Array, sources: _Array, labels: _Array, targets: _Array, /
) -> NDArray[np.int64]: ...
def merge_states(
    ids: NDArray[np.int32], prior: _Array, threshold: float, most_states: int, /
) -> NDArray[np.int64]: ...

class Program:
    def set_frame(self, frame_bytes: int, memory: bytes, /) -> None: ...
    def set_rows(self, target: int, width: int, rows: _Array, /) -> None: ...
    def add_sparse_sum(
        self,
        target: int,
        source: int,
        addend: int,
        highest_level: int,
        weights: _Array,
        columns: _Array,
        bias: _Array,
        multipliers: _Array,
        /,
    ) -> None: ...
    def add_quantiser(
        self, target: int, width: int, source: int, thresholds: _Array, /
    ) -> None: ...
    def add_table(
        self,
        target: int,
        width: int,
        cells: int,
        gate: int,
        value: int,
        transitions: _Array,
        levels: _Array,
        /,
    ) -> None: ...
    def add_direct(
        self,
        target: int,
        cells: int,
        spare: int,
        machines: int,
        states: int,
        reads_token: int,
        sources: _Array,
        radices: _Array,
        transitions: _Array,
        outputs: _Array,
        /,
    ) -> None: ...
    def add_codebook(self, target: int, width: int, sources: _Array, levels: _Array, /) -> None: ...
    def add_total(
        self, target: int, width: int, shift: int, floor: int, sources: _Array, /
    ) -> None: ...
    def set_output_tree(
        self,
        source: int,
        tokens: int,
        highest_level: int,
        parents: _Array,
        weights: _Array,
        scales: _Array,
        biases: _Array,
        /,
    ) -> None: ...
    def set_root_addend(self, addend: int, scale: _Array, /) -> None: ...

class Engine:
    def __init__(
        self, program: Program, kernel: str, words: list[bytes], end: int, unknown: int, /
    ) -> None: ...
    def start(self) -> bytes: ...
    def step(self, memory: bytes, token: int, /) -> tuple[float, bytes]: ...
    def distribution(self, memory: bytes, /) -> NDArray[np.float64]: ...
    def score_ids(self, ids: NDArray[np.int32], /) -> float: ...
    def score_words(self, line: str, /) -> float: ...
    def score_id_lines(
        self, ids: NDArray[np.int32], stops: NDArray[np.int64], /
    ) -> _LineScores: ...
    def score_word_lines(self, lines: list[str], /) -> _LineScores: ...

class Forward:
    def __init__(self, end: int, /, *arrays: _Array) -> None: ...
    def score_lines(
        self, ids: NDArray[np.int32], stops: NDArray[np.int64], /
    ) -> NDArray[np.float64]: ...

class Layer:
    def __init__(self, offsets: _Array, rows: _Array, weights: _Array, bias: _Array, /) -> None: ...

class Elman:
    def __init__(
        self,
        recurrence: Layer,
        readout: list[Layer],
        output: Layer,
        mask: Layer,
        start: bytes,
        activation: str,
        projection: str,
        substeps: int,
        rescale: bool,
        /,
    ) -> None: ...
    def advance(self, memory: bytes, symbol: int, /) -> bytes: ...
    def log_probabilities(self, memory: bytes, /) -> NDArray[np.float64]: ...
    def score_lines(
        self, ids: NDArray[np.int32], stops: NDArray[np.int64], /
    ) -> NDArray[np.float64]: ...
