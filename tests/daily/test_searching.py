import pytest

from agcon.ui.searching import lead_in


@pytest.mark.parametrize(
    ("before", "shown"),
    [
        ("I need to ", "I need to "),
        ("approve the child ", "…the child "),
        ("a child task for the ", "…task for the "),
        ("see /var/log/checkout/errors ", "…checkout/errors "),
        ("数据库" * 6, "…库数据库数据库数据库数据库数据库"),
    ],
)
def test_what_leads_up_to_a_match_is_cut_between_words_where_it_can_be(before, shown):
    assert lead_in(before) == shown
