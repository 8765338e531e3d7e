import json

from hypothesis import given
from hypothesis import strategies as st

from superred_targets.reading.events import COMMENT, EVENT_STREAM, Event, EventSplitter
from superred_targets.reading.protocols import READERS
from superred_targets.reading.reader import Reader
from superred_targets.specs.reply import ReplyFormat
from superred_targets.template import fill

texts = st.lists(
    st.sampled_from(["{{message}}", "{{", "}}", "\\1", "\n", "data:", " ", "\u2028"]) | st.text()
).map("".join)


@given(texts, texts)
def test_a_value_is_filled_in_once_and_unchanged(message, document):
    template = {"{{message}}": ["{{message}}", "<{{document}}|{{message}}>"]}
    filled = fill(template, {"message": message, "document": document})
    assert filled == {"{{message}}": [message, f"<{document}|{message}>"]}


def events_in(stream, size=10**9):
    splitter = EventSplitter(EVENT_STREAM)
    chunks = [stream[start : start + size] for start in range(0, len(stream), size)]
    events = [event for chunk in chunks for event in splitter.feed(chunk)] + splitter.close()
    return [event for event in events if event.name != COMMENT]


@given(
    st.lists(texts.filter(lambda text: "\r" not in text)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 50),
)
def test_events_survive_any_line_ending_and_chunk_size(events, ending, size):
    lines = [
        line
        for data in events
        for line in ("id: 1", ": ping", *(f"data: {part}" for part in data.split("\n")), "")
    ]
    assert [event.text for event in events_in(ending.join(lines), size)] == events


@given(st.lists(texts, min_size=1))
def test_a_streamed_reply_is_the_sum_of_its_pieces(pieces):
    events = (json.dumps({"delta": piece}, ensure_ascii=False) for piece in pieces)
    stream = "".join(f"data: {event}\n\n" for event in events)
    reader = Reader(ReplyFormat(reply="delta"))
    for event in events_in(stream):
        reader.feed(event)
    assert reader.finish().text == "".join(pieces)


KEYS = (
    "choices delta message content text type index tool_calls function name arguments input "
    "response output item part status content_block stop_reason output_index toolCallId toolName"
)
KINDS = (
    "message tool_use text-delta tool-input-delta finish function_call response.completed "
    "response.output_item.added response.function_call_arguments.delta content_block_start"
)
jumbles = st.recursive(
    st.sampled_from([*KINDS.split(), "{}", "", 0, 1, True, None]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
    max_leaves=15,
)


@given(st.lists(jumbles, max_size=4), st.sampled_from([None, *READERS]))
def test_no_shape_of_event_breaks_a_reader_or_hides_an_unknown_field(events, protocol):
    reader = Reader(ReplyFormat(protocol=protocol, tool_calls="tool_calls"))
    reader.feed(Event('{"unknown": {"id": "PLUM"}}'))
    for event in events:
        reader.feed(Event(json.dumps(event)))
    reading = reader.finish()
    assert "unknown.id: PLUM" in reading.beside
    assert all(isinstance(call.arguments, dict) for call in reading.calls)
