from agcon.ui.widgets.rows import RowList


def test_a_list_with_no_cursor_counts_from_the_first_row_on_show():
    rows = RowList()
    rows.rows, rows._top = range(17), 9

    assert rows._subtitle(8) == "10/17"
    rows.cursor = 12
    assert rows._subtitle(8) == "13/17"
