from lutlm.cli.printing import print_table


def test_a_table_keeps_its_text_and_is_never_wrapped(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "10")
    long = "a/long path/" * 20
    print_table([["  [bold]:cat:", "1e3", "<b>\\"], ["007", "0.5000", ""], ["", "1,000", long]])
    assert capsys.readouterr().out.splitlines() == [
        "  [bold]:cat:     1e3  <b>\\",
        "007            0.5000",
        f"                1,000  {long}",
    ]
