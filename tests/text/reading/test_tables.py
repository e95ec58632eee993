import csv
import random

import pytest

import lutlm
from lutlm.errors import LutlmWarning, TextError
from lutlm.text import sources


def texts_in(path, field="say"):
    return [x for texts, _ in sources.read_texts(sources.corpus_at(path, field)) for x in texts]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("name", ["table.csv", "unnamed"])
def test_a_column_is_read_as_it_was_written(name, delimiter, tmp_path):
    chance, letters = random.Random(0), 'ab é,;|\t"' + "\n" * (delimiter != "\t")
    texts = ["".join(chance.choices(letters, k=9)) for _ in range(99)] + ["a" * 200_000]
    with (tmp_path / name).open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("id", "say"), (), *enumerate(texts)])
    assert texts_in(tmp_path / name) == texts


def test_an_open_quote_in_tsv_stays_in_its_row(tmp_path):
    (path := tmp_path / "t.tsv").write_text('My title\nid\tsay\n1\t"So it\n2\tgoes" on\n3\n')
    with pytest.warns(LutlmWarning, match="line 5: it has 1 columns"):
        assert texts_in(path) == ['"So it', 'goes" on', None]


def test_faults_of_tables_are_named(tmp_path):
    (path := tmp_path / "t.csv").write_text('id,say\n1,"a\n2,b\n')
    with pytest.raises(TextError, match="not valid CSV from line 2"):
        texts_in(path)
    with pytest.raises(TextError, match=r"no column 'says'.*did you mean 'say'"):
        texts_in(path, "says")
    path.write_text("id,say\n1,a\n")
    with pytest.warns(LutlmWarning, match="is a table.*--field"):
        assert texts_in(path, None) == texts_in(path, ".") == ["id,say", "1,a"]


def test_an_encoding_goes_with_the_path(tmp_path):
    (path := tmp_path / "t.csv").write_text("id;say\n1;Привет мир\n", "cp1251")
    source = sources.resolve(lutlm.Records(path, "say", encoding="cp1251"))
    assert list(sources.read_lines(source, keep_empty_lines=False)) == ["Привет мир"]
