from hypothesis import given
from hypothesis import strategies as st

from agcon.model.spans import Span, waterfall
from agcon.ui.state.outline import Outline


@st.composite
def traces(draw):
    """Spans whose parents came before them, and any order and batching of their arrival."""
    spans = []
    for number in range(draw(st.integers(0, 14))):
        parent = draw(st.sampled_from([None, *(span.id for span in spans)]))
        place = {"position": number, "seq": number, "start": 0, "conversation": "c", "agent": "a"}
        spans.append(Span(id=f"s{number}", parent=parent, kind="tool", name="", **place))
    order = draw(st.just(spans) | st.permutations(spans))
    size = draw(st.integers(1, 4))
    return spans, [order[start : start + size] for start in range(0, len(order), size)]


@given(traces())
def test_rows_that_grew_span_by_span_equal_the_waterfall_of_all(trace):
    spans, batches = trace
    outline = Outline()
    for batch in batches:
        outline.put(batch)
        assert len(outline.rows) == len(outline.spans)
    assert outline.rows == [(depth, span.id) for depth, span in waterfall(spans)]
