"""`lutlm encode`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import lutlm
from lutlm.automata.acceptor import Acceptor
from lutlm.cli.arguments import AutomatonFile
from lutlm.cli.printing import counted, print_table, working
from lutlm.cli.saving import check_network_output
from lutlm.errors import AutomatonError, BudgetError
from lutlm.formats.acceptors import read_acceptor

if TYPE_CHECKING:
    from lutlm.rnn import LowerBounds, Size

_METHODS = (
    "minsky, compact, pairs, lines, grid, separable, separable-bits, shift, dewdney, indyk, bits "
    "or forward"
)


def encode(
    automaton: AutomatonFile,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The .lutlm file to write. Without it, list sizes."),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            help=f"{_METHODS}. By default, the exact one with the fewest units that fits in memory."
        ),
    ] = None,
    activation: Annotated[
        str | None, Option(metavar="heaviside|relu", help="The units' activation function.")
    ] = None,
    projection: Annotated[
        str | None,
        Option(
            metavar="softmax|sparsemax",
            help="The function that turns the output into probabilities.",
        ),
    ] = None,
    readout: Annotated[
        bool,
        Option(
            help="dewdney, indyk and bits keep the weights through a further layer, the read-out. "
            "Without it they keep only which strings are possible."
        ),
    ] = True,
    permutations: Annotated[
        int | None,
        Option(
            help="How many numberings of the states those three methods try; up to 8 by default."
        ),
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same numberings.")] = 0,
    unweighted: Annotated[
        bool,
        Option("--unweighted", help="Read an acceptor, and build a network that accepts the same."),
    ] = False,
) -> None:
    """Build an Elman network that is exactly a given automaton.

    Without --method or -o, it lists the size that each method would give, and the lower bounds on
    any size. The automaton is not minimised first.
    """
    from lutlm.rnn.encodings.encoder import Encoder

    if output is not None:
        check_network_output(output)
    model = read_acceptor(automaton) if unweighted else lutlm.load(automaton)
    encoder = Encoder(model, activation, projection, readout, permutations, seed)
    if method is None or output is None:
        with working("Counting units"):
            sizes = encoder.sizes()
        method = method or encoder.smallest(sizes)
        if method not in sizes:
            encoder.build(method)  # which says why it does not apply
        _print_sizes(sizes, method, model, projection or "softmax")
    if output is not None:
        with working("Building"):
            network = encoder.build(method)
        network.save(output)
        facts = network._details()
        apart = f" and {facts['readout_units']:,} of read-out" if facts["readout_units"] else ""
        print(f"wrote {output} ({facts['method']}: {counted(network.units, 'unit')}{apart})")


def _print_sizes(
    sizes: dict[str, Size], chosen: str, model: Acceptor | lutlm.LanguageModel, projection: str
) -> None:
    from lutlm.rnn import lower_bounds

    try:
        bounds = lower_bounds(model, projection)
    except (AutomatonError, BudgetError):
        bounds = None
    is_acceptor = isinstance(model, Acceptor)
    rows = [["method", "units", "read-out", "sub-steps", "weights", ""]]
    for size in sizes.values():
        notes = {"chosen": size.method == chosen, "optimal": bounds and bounds.met_by(size)}
        note = ", ".join(word for word, holds in notes.items() if holds)
        numbers = (f"{number:,}" for number in (size.units, size.readout_units, size.substeps))
        weights = "none" if is_acceptor else "kept" if size.keeps_weights else "lost"
        rows.append([size.method, *numbers, weights, note])
    print_table(rows)
    if bounds is not None:
        _print_bounds(bounds, has_ranks=not is_acceptor)
    elif is_acceptor:
        print("no lower bound is known, as the deterministic acceptor is too large")
    else:
        print("lower bounds are known only for tight, deterministic automata")


def _print_bounds(bounds: LowerBounds, has_ranks: bool) -> None:
    parts = (bounds.states, "state"), (bounds.symbols, "symbol"), (bounds.arcs, "arc")
    print(
        f"lower bounds, from the minimal automaton's {', '.join(counted(*part) for part in parts)}:"
    )
    rows = [
        ["  counting", f"{bounds.counting:,}", "Heaviside units that start at 0 or 1"],
        ["  rank", f"{bounds.rank:,}", "any units, with a linear output and no read-out"],
        ["  rank with bias", f"{bounds.rank_with_bias:,}", "the same, with an output bias"],
    ]
    print_table(rows if has_ranks else rows[:1])
