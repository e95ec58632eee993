"""The commands that make automata from text and models, and that check and compare models."""

from __future__ import annotations

import dataclasses
import json
from typing import Annotated

import typer
from typer import Argument, Option

import lutlm
from lutlm import automata, formats
from lutlm.automata.graph import TOLERANCE
from lutlm.automata.learning.approximation import DEFAULT_SAMPLE_TOKENS
from lutlm.automata.learning.by_queries import DEFAULT_MAX_STATES
from lutlm.automata.walkers import DEFAULT_BUDGET
from lutlm.cli.arguments import (
    AsJson,
    Budget,
    Encoding,
    Field,
    Model,
    Output,
    Tolerance,
    Unit,
    Unweighted,
)
from lutlm.cli.printing import print_error, print_facts, working
from lutlm.cli.saving import write_and_say
from lutlm.errors import OptionError
from lutlm.formats.writing import check_output
from lutlm.text.sources import corpus_at

_METHODS = "exact", "merging", "queries"


def learn(
    corpus: Annotated[
        list[str], Argument(help="Files of strings, one a line; an empty line is the empty string.")
    ],
    output: Output,
    valid: Annotated[
        str | None,
        Option(
            help="Strings to choose the threshold and the smoothing on. Without them, a tenth of "
            "the corpus is used for that, and then all of it is learnt."
        ),
    ] = None,
    unit: Unit = "word",
    threshold: Annotated[
        float | None,
        Option(
            help="How much evidence of a difference keeps two states apart. A higher one gives "
            "fewer states."
        ),
    ] = None,
    max_states: Annotated[
        int | None,
        Option(
            help="The most states to keep. By default 1,000, or fewer if that would make over 4 "
            "million arcs."
        ),
    ] = None,
    seed: Annotated[int, Option(help="The same seed holds out the same strings.")] = 0,
    field: Field = None,
    encoding: Encoding = None,
) -> None:
    """Learn an automaton from strings, by state merging.

    The method is ALERGIA, with a Bayes factor as its test. The result is smoothed, so every string
    over the alphabet is possible. It needs many strings: a few long ones give one state.
    """
    check_output(output)
    paths = [corpus_at(path, field, encoding) for path in corpus]
    held = None if valid is None else corpus_at(valid, field, encoding)
    with working("Merging states"):
        learnt = automata.learn(
            paths, held, unit=unit, threshold=threshold, max_states=max_states, seed=seed
        )
    print_facts(learnt._origin["learning"], as_json=False)
    write_and_say(learnt, output)


def extract(
    model: Model,
    output: Output,
    states: Annotated[
        int | None,
        Option(
            help="Ask for an approximation with at most this many states. For queries, the default "
            f"is {DEFAULT_MAX_STATES}."
        ),
    ] = None,
    method: Annotated[
        str | None,
        Option(
            metavar="|".join(_METHODS),
            help="List every state, merge states on samples, or learn by queries. "
            "By default exact, or with --states, merging.",
        ),
    ] = None,
    budget: Budget = DEFAULT_BUDGET,
    tolerance: Annotated[
        float | None,
        Option(
            help="The relative difference within which weights are equal; 1e-9 by default. For "
            "queries it is the absolute difference between probabilities; try 0.2 for a "
            "trained network."
        ),
    ] = None,
    tokens: Annotated[
        int | None,
        Option(
            help="How many tokens to sample. By default 500,000 for merging, and up to 50,000 for "
            "queries."
        ),
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same samples.")] = 0,
) -> None:
    """Write a model's minimal automaton, or an approximation.

    The exact method visits every state that the model can reach, and minimises. A trained model
    usually has far too many.

    The other two methods give a smaller automaton, and print its KL divergence from the model.
    merging suits a model that is quick to sample. queries is weighted L*, and suits a hidden
    automaton or a trained network. Both suit small alphabets.
    """
    if method is None:
        method = "exact" if states is None else "merging"
    if method not in _METHODS:
        raise OptionError(f"The method is {method!r}; give exact, merging or queries.")
    if method == "exact" and states is not None:
        raise OptionError("The exact method takes no --states; give --budget, or another method.")
    if method == "merging" and states is None:
        raise OptionError("Merging needs the most states to keep; give --states N.")
    check_output(output)
    loaded, relative = lutlm.load(model), TOLERANCE if tolerance is None else tolerance
    if method == "queries":
        most = DEFAULT_MAX_STATES if states is None else states
        with working("Querying the model"):
            made = automata.learn_by_queries(
                loaded, max_states=most, tolerance=tolerance or 0, tokens=tokens, seed=seed
            )
    elif states is None:
        with working("Listing states"):
            made = automata.extract(loaded, budget=budget, tolerance=relative)
    else:
        tokens = DEFAULT_SAMPLE_TOKENS if tokens is None else tokens
        with working("Sampling and merging states"):
            made = automata.approximate(
                loaded, states, tokens=tokens, seed=seed, budget=budget, tolerance=relative
            ).automaton
    if record := made._origin.get("approximation"):
        print(
            f"approximation: the KL divergence from the model is {record['divergence']:.4g} nats "
            f"a token, with a standard error of {record['standard_error']:.2g} on "
            f"{record['tokens']:,} fresh tokens"
        )
    elif states is not None:
        print("exact: the KL divergence from the model is 0")
    write_and_say(made, output)


def check(model: Model, budget: Budget = DEFAULT_BUDGET, as_json: AsJson = False) -> None:
    """Say whether a model is normalised, tight, trim and more.

    \b
    deterministic  It has finitely many states, and one path for each string.
    normalised     After every prefix, its predictions sum to 1 within 1e-3.
    tight          The probabilities of all strings sum to 1.
    lost mass      The probability of never stopping.
    accessible     Every prefix over the alphabet is possible.
    co-accessible  After every possible prefix, stopping later is possible.
    trim           It is both accessible and co-accessible.
    unambiguous    No other predictions give the strings these probabilities.

    What neither the model's form nor the budget settles is shown as unknown.
    """
    facts = dataclasses.asdict(automata.check(lutlm.load(model), budget=budget))
    if not as_json:
        for name in "expected_length_at_most", "largest_miss":
            if facts[name] is None:
                del facts[name]
        facts = {name.replace("co_", "co-").replace("_", " "): fact for name, fact in facts.items()}
    print_facts(facts, as_json)


def equivalent(
    first: Model,
    second: Model,
    tolerance: Tolerance = TOLERANCE,
    budget: Budget = DEFAULT_BUDGET,
    unweighted: Unweighted = False,
) -> None:
    """Compare two models on every string.

    The exit status is 0 if they agree. It is 1 if they differ, and a shortest string on which they
    do is printed. It is 2 on an error, or if the budget settles nothing. Here a token outside a
    model's vocabulary has probability 0.
    """
    try:
        read = formats.read_acceptor if unweighted else formats.read
        models = read(first), read(second)
        with working("Comparing"):
            witness = automata.shortest_witness(*models, tolerance=tolerance, budget=budget)
    except lutlm.LutlmError as error:
        print_error(error)
        raise typer.Exit(2) from error
    if witness is None:
        return print("equivalent")
    print(f"they differ on {json.dumps(witness.text, ensure_ascii=False)}")
    print(f"log10 {witness.first_log10:.12g} in {first}")
    print(f"log10 {witness.second_log10:.12g} in {second}")
    raise typer.Exit(1)
