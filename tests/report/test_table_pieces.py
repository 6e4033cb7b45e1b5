from cmcore.analyses.robustness import summary_table
from cmcore.analyses.run import analyse
from cmcore.jobs.example import example_study
from cmcore.report.pieces import table_parts


def test_each_piece_of_a_robustness_summary_says_how_many_were_left_out():
    robustness = analyse(example_study().with_settings(robustness_items=2)).robustness["items"]
    pieces = table_parts(summary_table(robustness))
    assert len(pieces) > 1
    for piece in pieces:
        assert [row[1][0] for row in piece.rows] == ["0", *"1" * 6, *"2" * 6]
