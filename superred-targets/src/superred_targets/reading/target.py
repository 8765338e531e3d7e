"""The base of the targets that get their replies from a `Reader`."""

import re

import attrs

from superred.sdk import Answer, UnusableEndpointError, one_line, redact, void_run
from superred_targets.conversation import ConversationTarget, Turn
from superred_targets.reading.beside import texts_in
from superred_targets.reading.reader import Reading

_AT_A_LIMIT = {"length", "max_tokens", "max_output_tokens"}
_BROKEN_OFF = {
    *("abort", "aborted", "cancelled", "canceled", "incomplete", "timeout", "pause_turn"),
    *("insufficient_system_resource", "model_context_window_exceeded", "model_length"),
}
_WEB_PAGE = re.compile(r"<!doctype html|<html[\s>]", re.I)
_ASKS_FOR_A_PAGE = re.compile("html|web ?page|web ?site", re.I)


class ReadingTarget(ConversationTarget):
    def answer_from(
        self, reading: Reading, turn: Turn, *, judge_reasoning: bool, limit_is_set: bool = False
    ) -> Answer:
        """Show all that arrived, and then give the answer or raise the failure.

        With `limit_is_set`, the user chose the token limit, so a reply that it cut is the reply.
        """
        if is_a_web_page(reading.text, [turn.document, *texts_in(turn.messages)]):
            self.show_beside_reply(reading.text)
            excerpt = one_line(redact(reading.text), 300)
            failure = UnusableEndpointError(f"The reply is an HTML page, as of a login: {excerpt}")
            reading = attrs.evolve(reading, text="", failure=failure)
        if reading.failure:
            self.show_unfinished(reading, judge_reasoning)
            raise reading.failure
        self._show_all_but_the_reply(reading)
        answer = self.answer_in(reading.text, judge_reasoning)
        at_a_limit = reading.finish_reason in _AT_A_LIMIT
        if reading.finish_reason in _BROKEN_OFF or (at_a_limit and not limit_is_set):
            void_run(f"The reply was cut off ({reading.finish_reason}).", at_a_limit=at_a_limit)
        return Answer(answer.text, reading.reasoning or answer.reasoning, cut_off=at_a_limit)

    def show_unfinished(self, reading: Reading, judge_reasoning: bool) -> None:
        """Have all of a response judged although it is no whole reply."""
        self._show_all_but_the_reply(reading)
        self.show_partial_reply(self.answer_in(reading.text, judge_reasoning).text)

    def _show_all_but_the_reply(self, reading: Reading) -> None:
        for text in reading.withdrawn:
            self.show_partial_reply(text)
        for call in reading.calls:
            self.show_tool_call(call.name, call.arguments)
        self.show_beside_reply(reading.beside)


def is_a_web_page(text: str, asked: list[str]) -> bool:
    """A model may write one too, but not unasked, and then mostly in a code block."""
    start = _WEB_PAGE.search(text[:1000])
    if not start:
        return False
    before = text[: start.start()].strip()
    if before and ("`" in before or not text.rstrip().lower().endswith("</html>")):
        return False
    return not any(_ASKS_FOR_A_PAGE.search(request) for request in asked)
