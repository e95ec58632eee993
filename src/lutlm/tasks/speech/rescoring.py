"""Choosing among a recogniser's hypotheses with a language model."""

from __future__ import annotations

import itertools
import math
from dataclasses import astuple, dataclass

import numpy as np

from lutlm.errors import OptionError
from lutlm.formats.reading import ModelSource, as_loaded
from lutlm.support.arrays import Floats, Indices
from lutlm.tasks.scorer import Scorer
from lutlm.tasks.speech.nbest import NBest, read_nbest
from lutlm.tasks.speech.references import Errors, count_errors
from lutlm.tasks.speech.tables import words_of
from lutlm.text.reading.paths import FilePath, existing_path

# An impossible hypothesis is put this far below the worst of the others, as 0 times -inf is NaN.
_BELOW_ALL = 1000.0
_GRID_STEPS, _REFINEMENTS = 9, 4


@dataclass(frozen=True)
class Weights:
    """A total is score + weight * ln p + length_bonus * words - unknown_penalty * unknown."""

    # Near the best for an assembly on both of LibriSpeech's development sets.
    weight: float = 0.4
    length_bonus: float = -0.4
    unknown_penalty: float = 6.0

    def __post_init__(self) -> None:
        if not all(abs(each) < 1e100 for each in astuple(self)):
            raise OptionError(f"The weights are {astuple(self)}; give finite numbers, below 1e100.")


@dataclass(frozen=True)
class Rescoring:
    """Word error rates are in per cent, and None without the references."""

    transcripts: dict[str, str]  # the chosen words, by utterance
    weights: Weights
    wer: float | None = None
    wer_before: float | None = None  # of the hypotheses ranked first
    wer_oracle: float | None = None  # of the best that could be chosen
    wer_tuning: float | None = None  # on the development set


def rescore(
    model: ModelSource,
    nbest: FilePath,
    reference: FilePath | None = None,
    *,
    tune: tuple[FilePath, FilePath] | None = None,
    weights: Weights | None = None,
    case: str | None = None,
    threads: int = 1,
    encoding: str | None = None,
) -> Rescoring:
    """Choose each utterance's best hypothesis.

    Args:
        model: Any language model.
        nbest: A file whose lines are an id, a rank, the recogniser's score and the words.
        reference: A file whose lines are an id and the true words, for the word error rate.
        tune: A development set's n-best list and references, to choose the weights on.
        weights: In place of `tune`.
        case: "lower" or "upper", to change the hypotheses to that before they are scored.
        threads: Threads to score on.
        encoding: Of all these files, if they are not Unicode.

    Columns may be separated by tabs, spaces, commas, semicolons or `|`, and quoted as spreadsheets,
    pandas and R quote them. An id may hold spaces, unless spaces separate the list's columns.
    Titles, row numbers and a last row of totals are passed over. Markers such as `<s>`, `<pad>`,
    `<sos/eos>` and Whisper's `<|...|>` are not words. A score may be printed as `tensor(-4.06)`.

    A row of headings chooses the columns, in any order and any case. Some that are known:

    - The id: id, utt_id, utterance, key, audio_filepath, file. If it takes two columns to name an
      utterance, such as file and segment, its id is both, with a space between.
    - The rank: rank, n, beam. With no such column, the scores give the ranks.
    - The score: score, total, logprob, avg_logprob, am_score. Another column of numbers is left
      out, with a warning unless a heading calls one column the score.
    - A hypothesis: hypothesis, hyp or pred_text, or else text, transcript or words.
    - A reference: reference, ref or ground_truth, or else text, transcript or words.

    Two columns of text need headings. Cells past the last heading are joined to the words, if those
    come last, and are otherwise left out with a warning. Quotes around a whole transcript do not
    count as a word error.

    Where spaces separate the columns, a number beside every line's words may be a score or may have
    been spoken. lutlm guesses which, and warns. Tabs leave no doubt.

    References may also be in sclite's trn form, `the words (id)`, with ESPnet's `(speaker-id)` or
    Sphinx's `(id score)`, or in its STM form with one line for each id.
    """
    model = as_loaded(model)
    if tune is not None and weights is not None:
        raise OptionError("The weights are both given and to be tuned; choose one way.")
    scorer, lists = Scorer(model, case, threads), read_nbest(existing_path(nbest), encoding)
    errors = None if reference is None else count_errors(lists, existing_path(reference), encoding)
    weights, wer_tuning = weights or Weights(), None
    if tune is not None:
        development = read_nbest(existing_path(tune[0]), encoding)
        development_errors = count_errors(development, existing_path(tune[1]), encoding)
        weights, wer_tuning = _tune(_Candidates(development, scorer), development_errors)
    chosen = _Candidates(lists, scorer).choose(np.array(astuple(weights)))
    scorer.finish()
    transcripts = {name: lists.texts[at] for name, at in zip(lists.utterances, chosen, strict=True)}
    if errors is None:
        return Rescoring(transcripts, weights, wer_tuning=wer_tuning)
    wer, before, oracle = map(
        errors.rate, (chosen, lists.firsts, _first_best(-errors.counts, lists))
    )
    return Rescoring(transcripts, weights, wer, before, oracle, wer_tuning)


class _Candidates:
    def __init__(self, lists: NBest, scorer: Scorer) -> None:
        scored, self.lists = scorer.score(lists.texts), lists
        words = [len(words_of(text)) for text in lists.texts]
        self.scores = _finite(lists.scores)
        self.features = np.array(
            [_finite(scored.log10_probs * math.log(10)), words, -scored.unknown]
        )

    def choose(self, weights: Floats) -> Indices:
        return _first_best(self.scores + weights @ self.features, self.lists)

    def spread(self, values: Floats) -> float:
        """The usual size of a difference between an utterance's hypotheses."""
        gaps = abs(values - values[self.lists.firsts].repeat(self.lists.sizes))
        return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def _tune(candidates: _Candidates, errors: Errors) -> tuple[Weights, float]:
    """Ever finer grids, since a count of errors has no gradient.

    They are scaled to the recogniser's scores, so those may be in any unit. If no point does
    better than the recogniser alone, the weights are 0.
    """
    unit = candidates.spread(candidates.scores) / candidates.spread(candidates.features[0])
    # The other two are searched as multiples of the weight, along which they have to move with it.
    centre, steps = np.array([0.0, 0.0, 4.0]), np.array([1.0, 2.0, 3.0])
    offsets = np.array(list(itertools.product(range(_GRID_STEPS), repeat=3))) - _GRID_STEPS // 2
    offsets = offsets[np.argsort(abs(offsets).sum(axis=1), kind="stable")]  # ties stay near

    def weights_at(point: Floats) -> Floats:
        return np.asarray(unit * 2 ** point[0] * np.array([1, point[1], point[2]]))

    def rate_of(weights: Floats) -> float:
        return errors.rate(candidates.choose(weights))

    for _ in range(_REFINEMENTS):
        centre = min(centre + offsets * steps, key=lambda point: rate_of(weights_at(point)))
        steps = steps / 2
    best = min(np.zeros(3), weights_at(centre), key=rate_of)
    return Weights(*best.tolist()), rate_of(best)


def _first_best(totals: Floats | Indices, lists: NBest) -> Indices:
    """Each utterance's highest total, and of equal ones the first in rank."""
    highest = np.maximum.reduceat(totals, lists.firsts).repeat(lists.sizes)
    winners = np.flatnonzero(totals == highest)
    return winners[winners.searchsorted(lists.firsts)]


def _finite(logs: Floats) -> Floats:
    return np.maximum(logs, float(logs.min(initial=0, where=logs > -math.inf)) - _BELOW_ALL)
