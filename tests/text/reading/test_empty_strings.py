import pytest

import lutlm
from lutlm.automata.algorithms.generation import random_automaton
from lutlm.text import sources
from tests.builders.raw_text import raw_lines

LANGUAGE = random_automaton(3, "abc", mean_length=4)
STRINGS = [LANGUAGE.sample(seed) for seed in range(300)]
ADVICE = "keep_empty_lines=True, or --keep-empty-lines"


def read(source):
    return list(sources.read_text(sources.resolve(source), keep_empty_lines=False).lines)


@pytest.mark.parametrize("space", [" ", ""])
def test_sampled_strings_warn_in_a_list_or_a_file(space, tmp_path):
    strings = [each.replace(" ", space) for each in STRINGS]
    (tmp_path / "strings.txt").write_bytes("\r\n".join(strings).encode("utf-16"))
    for source in strings, iter(strings), tmp_path / "strings.txt":
        with pytest.warns(lutlm.LutlmWarning, match=ADVICE):
            assert read(source) == list(filter(None, strings))


def test_a_small_sample_warns_however_many_of_its_symbols_are_new():
    language = random_automaton(4, 50, seed=1, mean_length=3)
    for count in 12, 60:
        with pytest.warns(lutlm.LutlmWarning, match=ADVICE):
            read([language.sample(seed) for seed in range(count)])


def test_only_a_file_is_taken_to_be_double_spaced():
    with pytest.warns(lutlm.LutlmWarning, match="about 50% of them"):
        read(["a b", ""] * 100)


def test_training_scoring_and_tuning_all_warn():
    for work in (
        lambda: lutlm.train(STRINGS, preset="fast", epochs=1, progress=False),
        lambda: LANGUAGE.perplexity(STRINGS),
        lambda: lutlm.mix([LANGUAGE, LANGUAGE], tune=STRINGS),
    ):
        with pytest.warns(lutlm.LutlmWarning, match=ADVICE):
            work()
    assert LANGUAGE.evaluate(STRINGS, keep_empty_lines=True).tokens == sum(
        len(each.split()) + 1 for each in STRINGS
    )


def test_layout_is_passed_over_in_silence(tmp_path):
    written = list(filter(None, STRINGS))
    for text in "\n\n".join(raw_lines(60)), "\n\n".join(written), "\n".join(written) + "\n":
        (tmp_path / "book.txt").write_text(text, "utf-8")
        assert read(tmp_path / "book.txt") == list(filter(None, text.split("\n")))
