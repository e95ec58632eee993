import gzip

import pytest

from lutlm.errors import LutlmWarning, TextError
from lutlm.text.sources import read_lines, resolve


def lines_of(source, keep_empty_lines=False):
    return list(read_lines(resolve(source), keep_empty_lines=keep_empty_lines))


def test_paths_may_be_strings_objects_or_lists(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("a\n")
    second.write_text("b")
    assert lines_of(first) == lines_of(str(first)) == ["a"]
    assert lines_of([first, str(second)]) == lines_of(iter([first, second])) == ["a", "b"]


def test_lines_may_be_strings_or_bytes_with_or_without_ends():
    assert lines_of(["\ufeffa b\r\n", b"c\n", "d"]) == ["a b", "c", "d"]


def test_bytes_in_a_legacy_encoding_get_a_warning():
    assert lines_of([b"caf\xe9 cr\xe8me"]) == ["café crème"]
    with pytest.warns(LutlmWarning, match="encoding="):
        lines_of(["Привет мир".encode("cp1251")])


def test_lines_that_end_in_a_files_name_are_still_lines():
    assert lines_of(["open notes.txt", "close notes.txt"]) == ["open notes.txt", "close notes.txt"]


def test_a_long_list_of_names_that_are_not_files_is_text():
    domains = [f"site{number}.example" for number in range(50)]
    assert lines_of(domains) == domains


def test_a_mistyped_path_in_a_list_is_not_taken_for_a_line(tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    with pytest.raises(TextError, match=r"typo does not exist"):
        lines_of([str(tmp_path / "a.txt"), str(tmp_path / "typo")])
    with pytest.raises(TextError, match=r"dev\.en does not exist"):
        lines_of(["dev.en"])


def test_blank_lines_are_skipped_unless_kept():
    assert lines_of(["a", " \t", "", "\u00a0"]) == ["a", "\u00a0"]
    assert lines_of(["a", ""], keep_empty_lines=True) == ["a", ""]


def test_a_folder_gives_its_visible_text_files_in_order(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "inner.gz").write_bytes(gzip.compress(b"second\n"))
    (tmp_path / "a.txt").write_text("first")
    (tmp_path / ".hidden").write_text("no")
    (tmp_path / "c.bin").write_bytes(bytes(100))
    with pytest.warns(LutlmWarning, match=r"c\.bin is not text"):
        assert lines_of(tmp_path) == ["first", "second"]


def test_links_in_a_folder_are_followed_once_and_broken_ones_are_named(tmp_path):
    corpus, elsewhere = tmp_path / "corpus", tmp_path / "elsewhere"
    corpus.mkdir()
    elsewhere.mkdir()
    (elsewhere / "text").write_text("found")
    (corpus / "linked").symlink_to(elsewhere)
    (elsewhere / "back").symlink_to(corpus)
    assert lines_of(corpus) == ["found"]
    (corpus / "broken").symlink_to(tmp_path / "absent")
    with pytest.raises(TextError, match="broken does not exist"):
        lines_of(corpus)
