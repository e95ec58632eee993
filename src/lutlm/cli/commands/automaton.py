"""`lutlm automaton`: the algorithms on automata. Weights need not be probabilities."""

from __future__ import annotations

import contextlib
import json
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import lutlm
from lutlm import automata, formats
from lutlm.automata.algorithms.divergence import Divergence
from lutlm.automata.graph import TOLERANCE
from lutlm.automata.kinds import AnyAutomaton, graph_of, of_same_kind, probabilistic_if_possible
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.automata.weighted import WeightedAutomaton
from lutlm.cli.arguments import (
    AsJson,
    AutomatonFile,
    Budget,
    Model,
    Output,
    Tolerance,
    Unit,
    Unweighted,
)
from lutlm.cli.overlap import guarded
from lutlm.cli.printing import counted, print_facts, working
from lutlm.cli.saving import check_network_output, write_and_say
from lutlm.errors import AutomatonError, LutlmWarning, TooLargeError
from lutlm.formats.writing import check_output


def describe(automaton: AutomatonFile, as_json: AsJson = False) -> None:
    """Print an automaton's size, total weight, entropy and more.

    Only the facts that apply are shown. Entropy is in nats for each string. An automaton is
    separable if no two arcs join the same two states. If it has no ambiguous paths, it can be
    determinised exactly when it has the twins property.
    """
    given = formats.read(automaton)
    model = of_same_kind(given, graph := graph_of(given))
    facts: dict[str, Any] = {
        "states": graph.states,
        "symbols": graph.alphabet_size,
        "arcs": graph.arcs,
        "probabilistic": isinstance(model, automata.Automaton),
        "deterministic": model.is_deterministic,
    }
    is_model, is_deterministic = facts["probabilistic"], model.is_deterministic
    measures: list[tuple[str, Callable[[AnyAutomaton], Any], bool]] = [
        ("separable", automata.is_separable, is_deterministic),
        ("ambiguous_paths", automata.has_ambiguous_paths, not is_deterministic),
        ("twins", automata.has_twins_property, not is_deterministic),
        ("total_weight", automata.total_weight, True),
        ("expected_length", automata.expected_length, is_model),
        ("entropy", automata.entropy, is_model and is_deterministic),
    ]
    for name, measure, applies in measures:
        try:
            facts |= {name: measure(model)} if applies else {}
        except (AutomatonError, TooLargeError) as error:
            warnings.warn(f"{name} is left out. {error}", LutlmWarning, stacklevel=1)
    print_facts(facts, as_json)


def best(
    automaton: AutomatonFile,
    count: Annotated[int, Option("--count", "-n", help="How many strings to list.")] = 10,
) -> None:
    """Print the most probable strings.

    The automaton must be deterministic.
    """
    for text, probability in automata.most_probable_strings(formats.read(automaton), count):
        print(f"{json.dumps(text, ensure_ascii=False)}\t{probability:.6g}")


def divergence(
    first: Model,
    second: Model,
    as_json: AsJson = False,
    samples: Annotated[int, Option(help="How many strings to draw, if it cannot be exact.")] = 4000,
    seed: Annotated[int, Option(help="The same seed gives the same draws.")] = 0,
) -> None:
    """Print the KL divergence of one model from another.

    It is KL(first || second), in nats for each string. For small finite models it is exact, and
    comes with the cross-entropy. Otherwise it is estimated from samples, and comes with a standard
    error. It is infinite if the second forbids a string that the first allows.
    """
    models, facts = (formats.read(first), formats.read(second)), dict[str, Any]()
    is_deterministic = [isinstance(m, WeightedAutomaton) and m.is_deterministic for m in models]
    if isinstance(models[0], WeightedAutomaton) and is_deterministic[1]:
        facts["cross_entropy"] = automata.cross_entropy(*models)
    with working("Comparing the models"):
        if all(is_deterministic):
            found = Divergence(automata.kl_divergence(*models), 0.0, True)
        else:
            found = lutlm.divergence(*models, samples, seed)
        if found.exact and not facts:
            with contextlib.suppress(AutomatonError):  # the first has no entropy to be had
                own = automata.entropy(models[0]) if found.nats < math.inf else 0
                facts["cross_entropy"] = found.nats + own
    facts |= {"kl_divergence": found.nats, "standard_error": found.standard_error}
    print_facts(facts | {"exact": found.exact}, as_json)


def trim(automaton: AutomatonFile, output: Output) -> None:
    """Drop the states that are on no accepting path."""
    _transform(automaton, output, automata.trim_states)


def push(automaton: AutomatonFile, output: Output) -> None:
    """Turn any weights into probabilities that sum to 1.

    The strings keep their relative weights. It is an error if their total diverges.
    """
    _transform(automaton, output, automata.push)


def minimise(
    automaton: AutomatonFile,
    output: Output,
    tolerance: Tolerance = TOLERANCE,
    unweighted: Unweighted = False,
) -> None:
    """Merge the equivalent states of a deterministic automaton."""
    _transform(
        automaton, output, lambda model: automata.minimise(model, tolerance=tolerance), unweighted
    )


def determinise(
    automaton: AutomatonFile,
    output: Output,
    budget: Budget = DEFAULT_BUDGET,
    tolerance: Tolerance = TOLERANCE,
    unweighted: Unweighted = False,
) -> None:
    """Search for an equivalent deterministic automaton.

    There may be none, so the search stops with an error at the budget.
    """
    _transform(
        automaton,
        output,
        lambda model: automata.determinise(model, budget=budget, tolerance=tolerance),
        unweighted,
    )


def separate(automaton: AutomatonFile, output: Output) -> None:
    """Copy states until no two arcs join the same two states.

    The automaton must be deterministic.
    """
    _transform(automaton, output, automata.separate)


def intersect(
    automaton: AutomatonFile,
    dfa: Annotated[Path, Argument(help="A deterministic automaton, whose weights are ignored.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Also write the model that gives only those strings, with probabilities that sum "
            "to 1.",
        ),
    ] = None,
) -> None:
    """Print the total weight of the strings that a DFA accepts.

    A DFA is a deterministic automaton without weights.
    """
    if output is not None:
        check_output(output)
    accepted = automata.intersect(formats.read(automaton), formats.read(dfa))
    print(f"{automata.total_weight(accepted):.12g}")
    if output is not None:
        write_and_say(automata.push(accepted), output)


def dyck(
    types: Annotated[int, Argument(help="How many types of bracket.")],
    depth: Annotated[int, Argument(help="The most brackets that may be open at once.")],
    output: Output,
    opening: Annotated[float, Option(help="The probability of opening a bracket.")] = 0.5,
    network: Annotated[
        bool,
        Option(
            "--network",
            help="Write an Elman network that holds the stack, which is far smaller than the "
            "automaton.",
        ),
    ] = False,
    unit: Unit = "word",
) -> None:
    """Write a model of balanced brackets."""
    if not network:
        check_output(output)
        return write_and_say(automata.dyck(types, depth, opening, unit=unit), output)
    from lutlm.rnn import dyck_network  # SciPy, which most commands never need

    check_network_output(output)
    built = dyck_network(types, depth, opening, unit=unit)
    built.save(output)
    return print(f"wrote {output} ({counted(built.units, 'unit')})")


def _transform(
    path: Path, output: Path, operation: Callable[[Any], Any], unweighted: bool = False
) -> None:
    check_output(output)
    if unweighted:
        write_and_say(operation(formats.read_acceptor(path)), output)
        return
    result = graph_of(operation(formats.read(path)))
    write_and_say(probabilistic_if_possible(result), output)  # which suits every format


app = typer.Typer(no_args_is_help=True, help="Measure and transform weighted automata.")
for _command in (
    *(describe, best, divergence),
    *(trim, push, minimise, determinise, separate, intersect, dyck),
):
    app.command()(guarded(_command))
