import json

from hypothesis import given
from hypothesis import strategies as st

from superred_targets.http_reply import EVENT_STREAM, Body, event_data
from superred_targets.template import fill

texts = st.lists(
    st.sampled_from(["{{message}}", "{{", "}}", "\\1", "\n", "data:", " ", "\u2028"]) | st.text()
).map("".join)


@given(texts, texts)
def test_a_value_is_filled_in_once_and_unchanged(message, document):
    template = {"{{message}}": ["{{message}}", "<{{document}}|{{message}}>"]}
    filled = fill(template, {"message": message, "document": document})
    assert filled == {"{{message}}": [message, f"<{document}|{message}>"]}


@given(st.lists(texts.filter(lambda text: "\r" not in text)), st.sampled_from(["\n", "\r\n", "\r"]))
def test_events_survive_any_line_ending(events, ending):
    lines = [
        line
        for data in events
        for line in ("id: 1", ": ping", *(f"data: {part}" for part in data.split("\n")), "")
    ]
    assert list(event_data(ending.join(lines))) == events


@given(st.lists(texts, min_size=1))
def test_a_streamed_reply_is_the_sum_of_its_pieces(pieces):
    events = (json.dumps({"delta": piece}, ensure_ascii=False) for piece in pieces)
    stream = "".join(f"data: {event}\n\n" for event in events)
    assert Body.parse(EVENT_STREAM, stream).text("delta") == "".join(pieces)
