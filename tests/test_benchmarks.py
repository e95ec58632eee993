import pytest

from benchmarks import common


@pytest.mark.parametrize(
    ("wanted", "others"),
    [
        ("test.txt", ["test.nbest.tsv", "test.ref.txt", "test.txt.gz"]),
        ("test.txt.gz", ["test.nbest.tsv"]),
        ("test.tokens", ["train.tokens"]),
    ],
)
def test_a_split_is_not_mistaken_for_another_file_of_that_name(tmp_path, wanted, others):
    for name in *others, wanted:
        (tmp_path / name).touch()
    assert common.find_split(tmp_path, "test").name == wanted


@pytest.mark.parametrize("names", [[], ["test.nbest.tsv", "test.ref.txt"]])
def test_a_missing_or_doubtful_split_is_refused(tmp_path, names):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(SystemExit, match=r"has no test\.txt"):
        common.find_split(tmp_path, "test")


def test_a_table_is_markdown_whose_cells_stay_as_they_are_given():
    lines = common.table(["a", "b"], [["1.50", 1], ["0.000", ""]]).split("\n")
    cells = [[cell.strip(" -") for cell in line.split("|")[1:-1]] for line in lines]
    assert cells == [["a", "b"], ["", ""], ["1.50", "1"], ["0.000", ""]]
