import polars as pl

import nextclick
from tests.simulator.reports.tex import ODD_IDS, compiled_text


def test_a_report_with_odd_ids_and_labels_compiles(shop, tmp_path):
    clicks = shop.to_frame()
    top = clicks["item"].tail(1000).value_counts().sort("count", "item", descending=True)["item"][: len(ODD_IDS)]
    run = nextclick.replay(clicks.with_columns(pl.col("item").replace(top, ODD_IDS)), {"人気": "pop", "[sr]_1": "sr"})
    report = nextclick.report(run, out=tmp_path / "report.tex")
    text = compiled_text(tmp_path / "report.tex", "tab:replay-report-leaderboard")
    assert "[U+5546][U+54C1]" in text
    assert "& 50%" in text
    assert "input{x}#" in text
    assert all(f"{hr:.4f}" in text for hr in report.table.filter(group="all")["hr"])
