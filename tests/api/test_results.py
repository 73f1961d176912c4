import polars as pl

from nextclick.api.results import Result


def test_a_table_too_wide_for_the_terminal_is_printed_in_parts_with_whole_numbers_and_its_labels(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    figures = {f"figure_{number}": [number + 0.1234] for number in range(20)}
    table = pl.DataFrame({"set": [1], "model": ["stan"], "age": ["1d"], "lists": [777], **figures})
    shown = repr(Result(table, None, ("A note.",)))
    assert max(map(len, shown.splitlines())) <= 80
    assert all(f" {name} " in shown and f" {value:.4f} " in shown for name, (value,) in figures.items())
    assert 1 < shown.count("stan") == shown.count("1d") == shown.count("┌") < 10
    assert shown.count("777") == 1
    assert shown.endswith("\nA note.")
