"""N-best lists and references, as tools and people write them."""

import csv
import io
import random

import pytest

import lutlm
from lutlm import LutlmError, LutlmWarning, tasks
from lutlm.tasks.speech.nbest import read_nbest
from lutlm.tasks.speech.references import count_errors
from tests.paths import WORKFLOWS

ROWS = [
    ("u1", 1, -4.5, "the cat sat"),
    ("u1", 2, -4.75, "the cat"),
    ("u2", 1, -12.25, "a dog, 2 dogs"),
    ("u2", 2, -13.5, ""),
    ("u2", 3, -14.5, "7 dogs"),
]


@pytest.fixture
def read(tmp_path):
    def rows_in(text):
        (tmp_path / "list").write_text(text, "utf-8")
        found = read_nbest(tmp_path / "list")
        ids = [(u, n + 1) for u, size in zip(found.utterances, found.sizes) for n in range(size)]  # noqa: B905
        return [(*a, *b) for a, *b in zip(ids, found.scores.tolist(), found.texts, strict=True)]

    return rows_in


def written(form, headings="", rows=ROWS):
    lines = (
        form.format(*row, n=n, extra=-1.5 - n, count=len(row[3].split()))
        for n, row in enumerate(rows)
    )
    return "\n".join([headings, *lines]) + "\n"


def rescore(model, nbest, reference=None):
    return tasks.rescore(
        lutlm.load(WORKFLOWS / model), WORKFLOWS / nbest, reference and WORKFLOWS / reference
    )


def test_markers_are_not_words():
    result = rescore("09-wer-markers.arpa", "09-wer-markers.tsv", "09-wer-markers.ref.txt")
    assert (result.wer, result.wer_before, result.wer_oracle) == (0, pytest.approx(100 / 7), 0)


def test_a_second_score_is_not_a_word():
    with pytest.warns(LutlmWarning, match="second score"):
        result = rescore("10-nbest-extra-column.arpa", "10-nbest-extra-column.txt")
    assert result.transcripts == {"u1": "turn the lamp on", "u2": "switch it off"}


def test_references_in_sclites_form():
    result = rescore("15-trn-reference.arpa", "15-trn-reference.tsv", "15-trn-reference.trn")
    assert result.wer == pytest.approx(100 / 7)


def test_columns_are_not_words(read):
    def case(name):
        return read((WORKFLOWS / f"{name}.tsv").read_text())

    assert case("19-named-columns") == case("19-total-row") == case("17-good")
    assert case("19-pandas-quotes")[0] == ("u1", 1, -4.5, 'the "cat" sat')
    assert case("19-space-in-id")[2] == ("call 3", 1, -4.6, "a dog")
    with pytest.warns(LutlmWarning, match="second score.*column 5"):
        assert case("19-score-after-words") == case("17-good")[:2]


@pytest.mark.parametrize(
    ("form", "headings"),
    [
        ("{3}\t{2}\t{0}\t{1}", "Hypothesis\tScore\tutt_id\tRank"),
        ("{n}\t{0}\t{1}\t{2}\t{3}", "\tid\trank\tscore\ttext"),
        ("{n}\t{0}\t{1}\t{2}\t{3}", "\t0\t1\t2\t3"),
        ("{n}\t{0}\t{1}\t{2}\t{3}", ""),
        ("{0}\t{1}\t{2}\t{3}", "0\t1\t2\t3"),
        ("{0}\t{1}\t{2}\t{3}", "Datei\tRang\tWert\tSatz"),
        ("{0}\t{1}\t{2}\t{3}\t\t", "Results of run 3\n\nid\trank\tscore\ttext"),
        ("{0}\t{1}\t{3}\t{2}", ""),
        ("{0}\t{1}\t{extra}\t{2}\t{3}", "id\trank\tlm_score\tscore\ttext"),
        ("{0}\t{2}\t{3}\t{count}", "id\tscore\ttext\tlength"),
        ("{0}\tthe truth\t{3}\t{2}", "audio_filepath\ttext\tpred_text\tavg_logprob"),
        ("{0}\t{1}\t{2}\t{3}", "id\thypothesis\tscore\ttext"),
        ("{0}\t{1}\ttensor({2}, device='cuda:0')\t<sos/eos> {3} <sos/eos>", ""),
        ("{0}\t{1}\t{2}\t<|startoftranscript|><|en|><|0.00|> {3}<|endoftext|>", ""),
        ("{0} {1} {2} <s> <s> {3} </s> </s>", ""),
        ("{0}\t{1}\t{2} {3}", "id\trank\tscore\ttext"),
        ("{0}\t\t{1}\t{2}\t{3}", ""),
        ("{0} {1} {2}\t{3}", ""),
        ("{0} {1} {2} {3}", "utterance id rank score text"),
        ("{0} {1} {2} {3}", "# made by the decoder\n# id rank score text"),
        ("{n}\t{0}\t{2}\t{3}", "#\tid\tscore\ttext"),
        ("{0} {1} {count} {2} {3} {extra}", "id rank length score text lm"),
        ('"{0}" {1} {2} "{3}"', '"id" "rank" "score" "text"'),
        ('"{n}" "{0}" {1} {2} "{3}"', '"id" "rank" "score" "text"'),
        ("{0},{1},{2},{3}", "id,rank,score,text"),
        ("{0}\t{1}\t{2}\t{3}", "file\tid\tscore\ttext"),
        ("{n}\t{0}\t{1}\t{2}\t{3}", "id\tfile\trank\tscore\ttext"),
        ("{0}\t{0}-{1}\t{2}\t{3}", "utt\tid\tscore\ttext"),
        ("{0}\t{1}\t{2}\t{3}", "id\trank\tscore\tutterance"),
        ("{0}\t1\t{1}\t{2}\t{3}", "file\tsegment\trank\tscore\ttext"),
        ("a.wav\t{0}\t{1}\t{2}\t{3}", "file\tsegment\trank\tscore\ttext"),
        ("{0};{1};{2};{3}", "sep=;\nid;rank;score;text"),
        ('{0},{1},{2},"{3}"', ""),
    ],
)
def test_every_layout_gives_the_same_list(form, headings, read):
    assert read(written(form, headings)) == ROWS


@pytest.mark.parametrize(
    "form",
    [
        "{0} {1} {2} {extra} {3}",
        "{0} {1} {2} {3} {extra}",
        "{0} {1} {2} {n}.25 {extra} {count} {3}",
        "{0} {1} {2} 0.0 {3}",
        "{0} {1} {2} 0.00 2.50 {3}",
        "{0} {1} {2} {3} 0.9{n}",
        "{0}\t{1}\t{2}\t{count}\t{3}\t{extra}",
    ],
)
def test_further_numbers_are_left_out_with_a_warning(form, read):
    with pytest.warns(LutlmWarning, match="second score"):
        assert read(written(form)) == ROWS


def rows_with(texts):
    return [(f"u{n // 2}", n % 2 + 1, -1.5 - n, text) for n, text in enumerate(texts)]


@pytest.mark.parametrize("separator", ["\t", " "])
@pytest.mark.parametrize(
    "texts",
    [
        ["3.5 per cent", "-3.5 percent", "2.5 million", "two billion"],
        ["count 1, 2, 3, go", "count 1, 2, 4, go", "a 1, 2, 3", "b 1, 2, 3"],
        ['"Hello," he said', '"Hello there', 'goodbye"', '"Yes."'],
    ],
)
def test_spoken_numbers_and_quotes_stay(texts, separator, read):
    rows = rows_with(texts)
    assert read(written(separator.join(["{}"] * 4), rows=rows)) == rows


@pytest.mark.parametrize(
    "texts",
    [
        ["it costs 3.50", "it cost 3.50", "about 2.5", "about 2.9"],
        ["1984 was cold", "1985 was gold", "20 men", "12 man"],
        ["1 2 3", "4 2", "42", "7"],
        ["3,000 men", "4,000 man", "2,500 cats", "2,600 hats"],
        ["42", "43", "3.5", "-7"],
    ],
)
def test_a_number_on_every_line_is_doubted_unless_there_are_tabs(texts, read):
    rows = rows_with(texts)
    assert read(written("{}\t{}\t{}\t{}", rows=rows)) == rows
    with pytest.warns(LutlmWarning, match="taken as a word"):
        assert read(written("{} {} {} {}", rows=rows)) == rows


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("numbers", [("2.50", "4.10"), ("-20", "-7")])
def test_a_decimal_or_negative_number_before_the_words_is_a_column(numbers, count, read):
    texts = ["a b", "a c", "d", ""][:count]
    rows = rows_with(f"{numbers[n // 2]} {text}".strip() for n, text in enumerate(texts))
    assert read(written("{}\t{}\t{}\t{}", rows=rows)) == rows
    with pytest.warns(LutlmWarning, match="second score.*spoken"):
        assert read(written("{} {} {} {}", rows=rows)) == rows_with(texts)


def test_cells_past_the_headings(read):
    assert read(written("{} {} {} {}", "id rank score text").replace(" ", "\t")) == ROWS
    rows = rows_with(["3,000 men, or so", 'he said, "go"'])
    assert read(written("{},{},{},{}", "id,rank,score,text", rows)) == rows
    with pytest.warns(LutlmWarning, match="line 2.*more cells.*left out"):
        assert read(written("{0}\t{1}\t{2}\t{3}\t{extra}", "id\trank\tscore\ttext")) == ROWS
    with pytest.warns(LutlmWarning, match="more cells.*taken as words"):
        read(written("{}\t{}\t{}\t{}\tchecked", "id\trank\tscore\ttext"))


@pytest.mark.parametrize("ranks", [[1], [1, 2]])
def test_a_file_and_a_segment_name_an_utterance_together(ranks, read):
    rows = [(each, rank, -rank, "x") for each in ("a 1", "a 2", "b 1") for rank in ranks]
    text = written("{} {} {} {}", "file segment rank score text", rows)
    assert read(text.replace(" ", "\t")) == rows


@pytest.mark.parametrize(
    "last", ["Total\t9\t-49.5\t", "Summe\t\t-49.5", "\t\t-49.5", "Mean\t\t-9.9"]
)
def test_a_row_of_totals_is_left_out(last, read):
    assert read(written("{}\t{}\t{}\t{}") + last) == ROWS


def test_a_last_hypothesis_without_words_is_kept(read):
    assert read(written("{}\t{}\t{}\t{}") + "u3\t1\t-49.5\t")[-1] == ("u3", 1, -49.5, "")


def test_joined_lists_and_a_word_in_each_cell(read):
    halves = (written("{}\t{}\t{}\t{}", "id\trank\tscore\ttext", r) for r in (ROWS[:2], ROWS[2:]))
    assert read("".join(halves)) == ROWS
    assert read(written("{} {} {} {}").replace(" ", "\t")) == ROWS


@pytest.mark.parametrize("seed", range(40))
def test_whatever_the_csv_module_writes_is_read_back(seed, read):
    chance, stream = random.Random(seed), io.StringIO()
    words = "a", "b,", '"c"', "d;", "5", "-1.5", '"', "e\nf", "g|h"
    texts = (" ".join(chance.choices(words, k=chance.randrange(4))) for _ in range(8))
    rows = [(f"call {n // 2}", n % 2 + 1, -1.25 - n, text) for n, text in enumerate(texts)]
    order, quoting = chance.sample(range(4), 4), chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(stream, delimiter=chance.choice("\t,;"), quoting=quoting)
    writer.writerows([row[n] for n in order] for row in [("id", "rank", "score", "text"), *rows])
    assert read(stream.getvalue()) == [(*row[:3], row[3].replace("\n", " ")) for row in rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (written("{0}\t{1}\t{2}\t{3}\tnot checked"), "more than one column"),
        (written("{3}\t{2}"), "not an id"),
        (written("{}\t{}\t{}\t{}").replace("-4.75", "NA"), "line 3.*its score is 'NA'"),
        (written("{0}-{1} {2} {3}"), "not an id"),
        (written("{0}\t{1}\t{3}", "id\trank\ttext"), "not an id"),
        ('{"id": "u1", "text": "a"}', "is JSON"),
    ],
)
def test_what_cannot_be_told_is_refused(text, message, read):
    with pytest.raises(LutlmError, match=message):
        read(text)


@pytest.mark.parametrize("text", ['""', '""\n""', '"" ""', '" "', '""\t""', '"",""'])
def test_a_list_of_empty_cells_is_refused(text, read):
    with pytest.raises(LutlmError, match=r"is empty|is not an id"):
        read(text + "\n")


def test_whole_numbers_on_many_lines_are_a_column(read):
    rows = [(f"u{n // 2}", n % 2 + 1, -1.5 - n, f"a w{n}") for n in range(10)]
    with pytest.warns(LutlmWarning, match="second score"):
        assert read(written("{0} {1} {2} 31{n} {3}", rows=rows)) == rows


def test_a_list_without_words_is_pointed_out(read):
    with pytest.warns(LutlmWarning, match="has any words"):
        read(written("{0}\t{1}\t{2}"))


def test_ranks_inside_the_ids_are_pointed_out(read):
    with pytest.warns(LutlmWarning, match="nothing to choose"):
        read(written("{0}-{1}\t{2}\t{3}", "id\tscore\ttext"))


@pytest.mark.parametrize("ids", [("u1", "u2"), ("call 1", "call 2"), ("1", "2")])
@pytest.mark.parametrize(
    ("form", "headings"),
    [
        ("{0} {1}", ""),
        ("{0} {1}", "id text"),
        ("{0}\t<s> {1} </s>", ""),
        ("{0}\t{1}\t3.25", ""),
        ("{1}\t{0}", ""),
        ('{0},"{1}"', ""),
        ('{0} "{1}"', ""),
        ("{0},{1}", "id,text"),
        ("0\tanna\t{1}\t{0}", "\tspeaker\tReference\tID"),
        ("<s> {1} </s> ({0})", ""),
        ("{1} ({0} -4312)", ""),
        ("{1}\t(speaker-7-{0})", ""),
    ],
)
def test_every_form_of_references_gives_the_same_errors(form, headings, ids, tmp_path):
    (tmp_path / "list").write_text(f"{ids[0]}\t1\t-1\ta b\n{ids[1]}\t1\t-1\t2 c, d\n")
    lines = map(form.format, ids, ["a (b) 1", "2 c, d"])
    (tmp_path / "references").write_text("\n".join([headings, *lines]))
    errors = count_errors(read_nbest(tmp_path / "list"), tmp_path / "references")
    assert (errors.counts.tolist(), errors.reference_words) == ([2, 0], 6)


@pytest.fixture
def errors_of(tmp_path):
    def count(hypotheses, references):
        (tmp_path / "list").write_text(hypotheses)
        (tmp_path / "references").write_text(references)
        return count_errors(read_nbest(tmp_path / "list"), tmp_path / "references").counts.tolist()

    return count


def test_fields_of_references_are_not_words(errors_of):
    hypotheses = "u1\t1\t-1\ta b\nu2\t1\t-1\tc\n"
    stm = ";; by hand\nu1 1 anna 0.00 2.50 <o,f0,female> a b\nu2\tA\tben\t0\t1.5\tc d\n"
    assert errors_of(hypotheses, stm) == [0, 1]
    with pytest.warns(LutlmWarning, match="open with a number, which is left out"):
        assert errors_of(hypotheses, "u1 0.00 2.50 a b\nu2 2.50 4.00 c d\n") == [0, 1]
    with pytest.warns(LutlmWarning, match="taken as a word"):
        assert errors_of(hypotheses, "u1 25 a b\nu2 40 c d\n") == [1, 2]
    assert errors_of("u1\t1\t-1\t2.5 men\n", "u1 2.5 men\n") == [0]


@pytest.mark.parametrize("in_list", ["\t", " "])
@pytest.mark.parametrize("in_references", ["\t", " "])
def test_the_same_quotes_in_both_files_are_no_error(in_list, in_references, errors_of):
    hypotheses = 'u1|1|-1|"a b c"\nu1|2|-2|a b\n'.replace("|", in_list)
    assert errors_of(hypotheses, f'u1{in_references}"a b c"') == [0, 1]
