"""What Kaldi, OpenGrm, foma and HFST mean by their labels, put into our own terms.

In a file that lutlm did not write:

- `#0` or `<phi>`, on one side of an arc or on both, marks a failure arc.
- The start is where its arc for `<s>` leads, and arcs for `</s>` become final weights.
- `<UNK>` is `<unk>`, if no arc has that. In n-grams, so is a word of the table that has no arc.
- If the labels are numbers with no table, the graph's shape tells which stand for `#0`, `<s>` and
  `</s>`. Such a guess gets a warning.
- foma's and HFST's `@0@` and `@_EPSILON_SYMBOL_@` are true epsilons, and are removed, unless the
  weights sum to 1 with them as failure arcs. Their flags and wildcards are refused.
"""

from __future__ import annotations

import contextlib
import graphlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from lutlm.automata.probabilistic import ALLOWED_MISS
from lutlm.errors import ModelFileError
from lutlm.formats.arpa_reader import OTHER_UNKNOWN
from lutlm.formats.fields import is_index, line_error, warn
from lutlm.formats.labels import escaped
from lutlm.formats.openfst import symbol_tables
from lutlm.formats.openfst.lines import Arc, Listing
from lutlm.ngram.tables import NEVER_PREDICTED
from lutlm.text.tokenizing.tokenizers import BEGIN, END, UNKNOWN

EPSILON = ""  # which no field can be
KALDI_BACKOFF = "#0"
ATT_EPSILONS = frozenset({"@0@", "@_EPSILON_SYMBOL_@"})
_NAMES = dict.fromkeys((*ATT_EPSILONS, KALDI_BACKOFF, "<phi>"), EPSILON)
_NAMES |= {"@_SPACE_@": escaped(" "), "@_TAB_@": escaped("\t"), "@_COLON_@": ":"}
_ATT_RULE = re.compile(r"@_(IDENTITY|UNKNOWN)_SYMBOL_@|@[PNRDCUE]\..+@")
_NEVER = 10**NEVER_PREDICTED


def kaldi_table(listing: Listing, path: Path) -> Path | None:
    """The words.txt beside a graph of numbers, if it is this graph's and not a neighbour's."""
    table_path, labels = path.with_name("words.txt"), listing.labels()
    if listing.is_ours or not table_path.is_file() or not all(map(is_index, labels)):
        return None
    with contextlib.suppress(ModelFileError):
        table, ids = symbol_tables.read(table_path), set(map(int, labels))
        special = {table[symbol] for symbol in (KALDI_BACKOFF, BEGIN) if symbol in table}
        is_grammar = special & ids or (special and is_named_grammar(path))
        if is_grammar and ids <= {0, *table.values()}:
            return table_path
    return None


def is_named_grammar(path: Path) -> bool:
    """As G.fst.txt and G_3_gram.fst.txt are."""
    return path.name.startswith(("G.", "G_"))


def translate(listing: Listing, path: Path, is_numbered: bool) -> None:
    """Leave epsilon on each failure arc, `<unk>` for the unknown word, and no arc for a marker."""
    labels = listing.labels()
    if rules := set(filter(_ATT_RULE.fullmatch, labels)):
        arc = next(arc for arc in listing.arcs if {arc.label, arc.output} & rules)
        fault = f"{min({arc.label, arc.output} & rules)} is a rule of foma or HFST, not a symbol"
        raise line_error(path, arc.line, f"{fault}; write the automaton with plain symbols.")
    _rename(listing, _NAMES | ({} if UNKNOWN in labels else {OTHER_UNKNOWN: UNKNOWN}))
    if is_numbered and (markers := _numbered_markers(listing)):
        _warn_of_guess(path, " and ".join(f"{id_} as {name}" for id_, name in markers.items()))
        _rename(listing, markers)
    _fold_markers(listing, path)
    if one_sided := {a.label or a.output for a in listing.arcs if bool(a.label) != bool(a.output)}:
        if len(one_sided) == 1 and _is_backoff(listing, label := one_sided.pop()):
            _rename(listing, {label: EPSILON})
    elif projected := _projected_backoff(listing, is_numbered):
        _warn_of_guess(path, f"{projected} as the mark of a failure arc")
        _rename(listing, {projected: EPSILON})


def sums_to_one(listing: Listing) -> bool:
    totals = defaultdict(float, listing.finals)
    for arc in listing.arcs:
        totals[arc.source] += arc.weight
    return all(abs(total - 1) <= ALLOWED_MISS for total in totals.values())


def remove_epsilons(listing: Listing, path: Path) -> None:
    """Take them as true epsilons: a state gets the arcs and the final weight that they lead to."""
    leaving = _by_source(listing.arcs)
    beyond = {q: [a.target for a in arcs if a.label == EPSILON] for q, arcs in leaving.items()}
    try:
        order = list(graphlib.TopologicalSorter(beyond).static_order())
    except graphlib.CycleError as error:
        raise ModelFileError(
            f"{path}: the epsilon arcs (@0@) from state {error.args[1][0]} go round in a circle; "
            "remove them with hfst-remove-epsilons."
        ) from error
    finals = defaultdict(float, listing.finals)
    for state in order:
        weights: defaultdict[tuple[str, int], float] = defaultdict(float)
        for arc in leaving[state]:
            if arc.label != EPSILON:
                weights[arc.label, arc.target] += arc.weight
                continue
            finals[state] += arc.weight * finals[arc.target]
            for further in leaving[arc.target]:
                weights[further.label, further.target] += arc.weight * further.weight
        leaving[state] = [Arc(0, state, to, y, y, weight) for (y, to), weight in weights.items()]
    listing.arcs, listing.finals = [arc for arcs in leaving.values() for arc in arcs], dict(finals)
    _drop_unreachable(listing)


def _rename(listing: Listing, names: Mapping[str, str]) -> None:
    for at, arc in enumerate(listing.arcs):
        if arc.label in names or arc.output in names:
            label, output = names.get(arc.label, arc.label), names.get(arc.output, arc.output)
            listing.arcs[at] = arc._replace(label=label, output=output)


def _fold_markers(listing: Listing, path: Path) -> None:
    """Start where `<s>` leads, and make a final weight of each arc for `</s>`."""
    first = [arc for arc in listing.arcs if arc.source == listing.start]
    openings = [arc for arc in first if arc.label == arc.output == BEGIN]
    closings = [arc for arc in listing.arcs if arc.label == arc.output == END]
    if not openings and not closings:
        return
    folded = {END}
    if openings:
        opening = openings[-1]
        # Among other arcs, its weight is the unigram's, which no sentence pays.
        is_free = len(first) > 1 or abs(opening.weight - 1) <= ALLOWED_MISS
        if len(openings) > 1 or not (is_free or opening.weight < 2 * _NEVER):
            fault = f"{BEGIN} is certain, so the start state needs one arc for it, of weight 0"
            raise line_error(path, opening.line, f"{fault}; correct it, or give the ARPA file.")
        listing.start = opening.target
        folded.add(BEGIN)
    if closings:
        ends = {state: weight for state, weight in listing.finals.items() if weight}
        if strays := {arc.target for arc in closings} ^ ends.keys():
            raise ModelFileError(
                f"{path} has arcs for {END}, so its final states must be those that they lead to, "
                f"and state {min(strays)} is one and not the other; correct it."
            )
        listing.finals = defaultdict(float)
        for arc in closings:  # a final weight of 0 would send the end to the failure arc
            listing.finals[arc.source] += arc.weight * ends[arc.target] or _NEVER
    listing.arcs = [a for a in listing.arcs if a.label not in folded or a.label != a.output]
    _drop_unreachable(listing)


def _numbered_markers(listing: Listing) -> dict[str, str]:
    """In arpa2fst's output, one label alone leaves the start, and one alone leads to the end."""
    arcs = listing.arcs
    first = [arc for arc in arcs if arc.source == listing.start]
    if len(first) != 1 or first[0].weight != 1 or list(listing.finals.values()) != [1]:
        return {}
    (last,) = listing.finals
    begin, ends = first[0].label, {arc.label for arc in arcs if arc.target == last}
    if len(ends) != 1 or not all((begin, *ends)) or begin in ends:
        return {}
    (end,) = ends
    inner = [arc for arc in arcs if arc is not first[0] and arc.target != last]
    if any(arc.label in (begin, end) or arc.source == last for arc in inner):
        return {}
    between = Listing(first[0].target, inner)
    is_ngrams = any(arc.label == EPSILON for arc in inner) and _is_backoff(between, EPSILON)
    return {begin: BEGIN, end: END} if is_ngrams else {}


def _projected_backoff(listing: Listing, is_numbered: bool) -> str | None:
    """After fstproject, only the shape of the graph tells its failure arcs from its words."""
    counts = Counter(arc.label for arc in listing.arcs)
    others = len(listing.states()) - 1
    if len(counts) < 3 or others < 2:
        return None
    for label, count in counts.most_common(2):
        could_be = label.isdigit() if is_numbered else label.startswith(("#", "<"))
        if could_be and count + counts[EPSILON] == others and _is_backoff(listing, label):
            return None if sums_to_one(listing) else label
    return None


def _is_backoff(listing: Listing, label: str) -> bool:
    """Whether such arcs lead from every state to one, which has an arc for each other label."""
    marks = {label, EPSILON}
    failures = [arc for arc in listing.arcs if {arc.label, arc.output} <= marks]
    fallbacks = {arc.source: [arc.target] for arc in failures}
    roots = listing.states() - fallbacks.keys()
    if len(roots) != 1 or len(fallbacks) != len(failures):
        return False
    unigrams = {arc.label for arc in listing.arcs if arc.source in roots}
    try:
        graphlib.TopologicalSorter(fallbacks).prepare()
    except graphlib.CycleError:
        return False
    return bool(unigrams) and unigrams == listing.labels() - marks


def _drop_unreachable(listing: Listing) -> None:
    leaving, reached, frontier = _by_source(listing.arcs), {listing.start}, {listing.start}
    while frontier := {arc.target for state in frontier for arc in leaving[state]} - reached:
        reached |= frontier
    listing.arcs = [arc for arc in listing.arcs if arc.source in reached]
    listing.finals = {state: p for state, p in listing.finals.items() if state in reached}


def _by_source(arcs: list[Arc]) -> defaultdict[int, list[Arc]]:
    leaving = defaultdict(list)
    for arc in arcs:
        leaving[arc.source].append(arc)
    return leaving


def _warn_of_guess(path: Path, reading: str) -> None:
    warn(
        f"{path} has the shape of Kaldi's n-grams, so we read the label {reading}. To be sure of "
        "that, give a symbol table (--symbols) with the names #0, <s> and </s>."
    )
