from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]
_Doubles = NDArray[np.float64]
_Ids = NDArray[np.int32]
_Stops = NDArray[np.int64]

BANDS: int

def available_kernels() -> list[str]: ...
def refine(
    blocks: _Array, sources: _Array, labels: _Array, targets: _Array, /
) -> NDArray[np.int64]: ...
def merge_states(
    ids: NDArray[np.int32], prior: _Array, threshold: float, most_states: int, /
) -> NDArray[np.int64]: ...

class Program:
    def set_frame(self, frame_bytes: int, memory: bytes, /) -> None: ...
    def add_rows(self, target: int, shift: int, /, *arrays: _Array) -> None: ...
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
    def add_gating(
        self, target: int, width: int, source: int, gate: int, levels: _Array, /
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

class WordIndex:
    def __init__(self, words: list[bytes], end: int, unknown: int, /) -> None: ...
    def encode(self, lines: list[str], /) -> tuple[_Ids, _Stops]: ...

class Engine:
    def __init__(self, program: Program, kernel: str, end: int, carries: bool, /) -> None: ...
    def start(self) -> bytes: ...
    def step(self, memory: bytes, token: int, /) -> tuple[float, bytes]: ...
    def distribution(self, memory: bytes, /) -> _Doubles: ...
    def score_from(self, memory: bytes, ids: _Ids, /) -> tuple[float, bytes]: ...
    def score_ids(self, ids: _Ids, /) -> float: ...
    def score_words(self, index: WordIndex, line: str, /) -> float: ...
    def score_lines(self, ids: _Ids, stops: _Stops, /) -> _Doubles: ...
    def score_tokens(self, ids: _Ids, stops: _Stops, /) -> _Doubles: ...
    def sample(self, count: int, longest: int, seed: int, /) -> _Ids: ...
    def follow(
        self, first: _Array, tokens: _Ids, runs_on: _Array, seed: int, /
    ) -> tuple[_Ids, NDArray[np.uint8]]: ...
    def shares(self, memories: _Array, rows: _Ids, nodes: _Ids, /) -> NDArray[np.float32]: ...

class StateStepper:
    def __init__(
        self,
        engine: Engine,
        fingerprint: bytes,
        index: WordIndex,
        look_up: Callable[[Any], int],
        refuse: Callable[[], None],
        reduce: Callable[[], object],
        /,
    ) -> None: ...
    def step(self, state: Any, token: str) -> tuple[float, Any]: ...
    def step_batch(
        self, states: tuple[Any, ...], tokens: tuple[str, ...], /
    ) -> tuple[_Doubles, list[Any]]: ...

class Trie:
    def __init__(self, levels: Sequence[Sequence[_Array]], end: int, /) -> None: ...
    def start(self) -> bytes: ...
    def follow(self, memory: bytes, word: int, /) -> tuple[float, bytes, int]: ...
    def distribution(self, memory: bytes, /) -> _Doubles: ...
    def score_words(self, index: WordIndex, line: str, /) -> float: ...
    def score_lines(self, ids: _Ids, stops: _Stops, /) -> _Doubles: ...
    def band(self, memory: bytes, /) -> int: ...
    def score_tokens(self, ids: _Ids, /) -> tuple[_Doubles, NDArray[np.uint8]]: ...

def find_children(children: _Ids, child_words: _Ids, parents: _Ids, words: _Ids, /) -> _Ids: ...
def parse_entries(
    index: WordIndex, order: int, lines: list[str], first: int, /
) -> tuple[int, bytes, bytes]: ...
def format_entries(
    index: WordIndex, words: _Ids, log_probs: _Array, backoffs: _Array, /
) -> bytes: ...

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
