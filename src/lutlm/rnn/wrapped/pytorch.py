"""`lutlm.from_torch`: reading the weights and the vocabulary of a network as people write one."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from lutlm.core.model import LanguageModel
from lutlm.errors import NetworkError, OptionError, import_extra
from lutlm.rnn.wrapped.recurrent import Layer, LayerStack, RecurrentModel
from lutlm.support.arrays import Floats
from lutlm.text.tokenizing.tokenizers import BEGIN, END, UNKNOWN

Words: TypeAlias = Iterable[str] | Mapping[str, int]

_CELLS = {"RNN": "tanh", "GRU": "gru", "LSTM": "lstm"}


def from_torch(
    words: Words,
    embedding: Any,
    rnn: Any,
    output: Any,
    *,
    start: str | int | None = BEGIN,
    end: str = END,
    ignore: Iterable[str] = ("<pad>",),
    input_words: Words | None = None,
    initial: Any = None,
    unit: str = "word",
) -> LanguageModel:
    """A language model that predicts by softmax(output(rnn(embedding(token)))), with no dropout.

    The weights are copied, so later training does not change it. They run on the CPU in float64.
    Several layers and an LSTM's projections are fine, and a bidirectional network is refused. If
    anything else lies between the three parts, use `from_functions`.

    The softmax leaves out the tokens that are never predicted, so scores are a little higher than
    those of a softmax over every row.

    The model cannot be saved or pickled, alone or in a mixture. What `rnn.quantise` makes of it
    can, and so can a one-layer RNN that is given to `rnn.ElmanNetwork.from_torch` instead.

    Args:
        words: The token of each row, as a list or as a mapping from token to row.
        embedding: A `torch.nn.Embedding`, or None if the inputs are one-hot.
        rnn: A `torch.nn.RNN`, `GRU` or `LSTM`, or one of their cells.
        output: A `torch.nn.Linear`.
        start: What the network is fed first: a token, or a row of the embedding. With None, it
            predicts the first token from its initial state.
        end: The token that ends a string. The model calls it `</s>`.
        ignore: Tokens that are never predicted; the softmax is over the others. So are `<s>`, a
            start token other than `end`, and the embedding's `padding_idx`.
        input_words: The token of each row of the embedding, if they differ from the output's.
        initial: The first hidden state, as `rnn` takes it for one string: h, or for an LSTM
            (h, c). By default, zeros.
        unit: How text is cut into tokens: "word" reads "a b", and "char" reads "ab".
    """
    nn = import_extra("torch", "from_torch", "train").nn
    layers = _layers_of(rnn, nn)
    table, (weights, bias) = _table_of(embedding, layers[0], nn), _output_of(output, layers[-1], nn)
    rows = _rows_of(words)
    input_rows = rows if input_words is None else _rows_of(input_words)
    if end not in rows:
        raise OptionError(f"The words lack {end!r}; give the token that ends a string as `end`.")
    padding = getattr(embedding, "padding_idx", None)
    unused = {BEGIN, start, *([ignore] if isinstance(ignore, str) else ignore)}
    unused |= {token for token, row in input_rows.items() if row == padding and token != UNKNOWN}
    predicted = {token: row for token, row in rows.items() if token == end or token not in unused}
    if max(predicted.values()) >= len(bias) or len(rows) < len(bias):
        raise OptionError(
            f"There are {len(rows):,} words, and the output layer has {len(bias):,} rows; give a "
            "word for each row, and name in `ignore` those that are never predicted."
        )
    # The end is never read, so it needs no row.
    read = [0 if token == end else _input_row(token, input_rows, table) for token in predicted]
    kept = list(predicted.values())
    stack = LayerStack(
        table[read],
        layers,
        (weights[:, kept], bias[kept]),
        _initial_memory(initial, layers),
        None if start is None else table[_start_row(start, input_rows, table)],
    )
    return RecurrentModel([END if token == end else token for token in predicted], unit, stack)


def _rows_of(words: Words) -> dict[str, int]:
    if type(words) in (set, frozenset):
        raise OptionError("The words must be in the order of their rows; give a list.")
    given = list(words)
    rows = dict(zip(map(str, given), range(len(given)), strict=True))
    if isinstance(words, Mapping):
        rows = {str(token): row for token, row in words.items()}
    if set(rows.values()) != set(range(len(given))):
        raise OptionError(
            "The words repeat a token or miss a row; give a list with each token once, or a "
            "mapping from the tokens to the rows 0, 1, 2 and so on."
        )
    return dict(sorted(rows.items(), key=operator.itemgetter(1)))


def _input_row(token: str, rows: Mapping[str, int], table: Floats) -> int:
    if rows.get(token, len(table)) >= len(table):
        raise OptionError(
            f"None of the network's {len(table):,} inputs is for {token!r}; give the token of "
            "each as `input_words`."
        )
    return rows[token]


def _start_row(start: str | int, rows: Mapping[str, int], table: Floats) -> int:
    if isinstance(start, str) and start in rows:
        return _input_row(start, rows, table)
    if not isinstance(start, str) and 0 <= operator.index(start) < len(table):
        return start
    raise OptionError(
        f"The network has no input for {start!r}. Say what it is fed before the first token: "
        "start='</s>' or another token, start=ROW for a row of the embedding, or start=None if "
        "it predicts from its initial state."
    )


def _is_plain(module: Any, kind: Any) -> bool:
    """A subclass with its own `forward` may compute anything."""
    return isinstance(module, kind) and type(module).forward is kind.forward


def _other_module(role: str, module: Any, wanted: str) -> NetworkError:
    return NetworkError(
        f"The {role} is a {type(module).__name__}; give torch.nn's own {wanted}, or wrap the "
        "network with lutlm.from_functions."
    )


def _layers_of(rnn: Any, nn: Any) -> list[Layer]:
    names = (n for n in _CELLS for form in (n, f"{n}Cell") if _is_plain(rnn, getattr(nn, form)))
    if (name := next(names, None)) is None:
        raise _other_module("recurrent layer", rnn, "RNN, GRU or LSTM")
    if getattr(rnn, "bidirectional", False):
        raise NetworkError(
            "A bidirectional network reads the tokens that it is to predict, so it is not a "
            "language model; train one with bidirectional=False."
        )

    def layer(suffix: str) -> Layer:
        input, feedback = (_array(getattr(rnn, f"weight_{n}{suffix}")).T for n in ("ih", "hh"))
        input_bias, feedback_bias = (
            _array(getattr(rnn, f"bias_{n}{suffix}")) if rnn.bias else np.zeros(input.shape[1])
            for n in ("ih", "hh")
        )
        projects = getattr(rnn, "proj_size", 0)
        projection = _array(getattr(rnn, f"weight_hr{suffix}")).T if projects else None
        cell = getattr(rnn, "nonlinearity", _CELLS[name])
        return Layer(cell, input, input_bias, feedback, feedback_bias, projection)

    is_stack = isinstance(rnn, nn.RNNBase)
    return [layer(f"_l{n}") for n in range(rnn.num_layers)] if is_stack else [layer("")]


def _table_of(embedding: Any, first: Layer, nn: Any) -> Floats:
    if embedding is None:
        return np.eye(len(first.input))
    if not _is_plain(embedding, nn.Embedding):
        raise _other_module("embedding", embedding, "Embedding")
    weight = embedding.weight.detach()
    if embedding.max_norm is not None:
        weight = weight.renorm(embedding.norm_type, 0, embedding.max_norm)
    _require_fit("The embedding", weight.shape[1], "the recurrent layer", len(first.input))
    return _array(weight)


def _output_of(output: Any, last: Layer, nn: Any) -> tuple[Floats, Floats]:
    if not _is_plain(output, nn.Linear):
        raise _other_module("output layer", output, "Linear")
    weights = _array(output.weight).T
    _require_fit("The recurrent layer", last.outputs, "the output layer", len(weights))
    if output.bias is None:
        return weights, np.zeros(weights.shape[1])
    return weights, _array(output.bias, may_forbid=True)


def _require_fit(giver: str, given: int, taker: str, taken: int) -> None:
    if given != taken:
        raise NetworkError(
            f"{giver} gives {given:,} values, but {taker} takes {taken:,}. If something lies "
            "between them, wrap the network with lutlm.from_functions."
        )


def _initial_memory(initial: Any, layers: list[Layer]) -> Floats:
    first = layers[0]
    if initial is None:
        return np.zeros(len(layers) * first.memory_size)
    sizes = [size for size in (first.outputs, first.memory_size - first.outputs) if size]
    parts = list(initial) if isinstance(initial, tuple | list) else [initial]
    if [hasattr(part, "numel") and part.numel() / len(layers) for part in parts] != sizes:
        shapes = " and ".join(f"({len(layers)}, {size})" for size in sizes)
        raise NetworkError(f"The initial state does not fit the network; give tensors of {shapes}.")
    return np.hstack([_array(part).reshape(len(layers), -1) for part in parts]).ravel()


def _array(tensor: Any, may_forbid: bool = False) -> Floats:
    array = np.array(tensor.detach().cpu().double().numpy(), np.float64)
    if not (np.isfinite(array) | (may_forbid & np.isneginf(array))).all():
        raise NetworkError(
            "The network has a weight that is not finite; train it again, at a lower learning rate."
        )
    return array
