"""Says when the controls are due during an attack."""

import attrs

from superred.results.conversation import Conversation, reply_gist

_SEVERAL = 3
_MOST_RUNS_UNCHECKED = 100


@attrs.frozen
class Streak:
    """The latest runs in a row that got one reply. It is handed on from task to task.

    A working bot may refuse every attack in the same words, so each check that such a streak
    passes doubles the wait for the next.
    """

    reply: str | None = None
    length: int = 0
    due_at: int = _SEVERAL
    unchecked: int = 0

    def after(self, conversation: Conversation) -> "Streak":
        reply, unchecked = reply_gist(last_reply(conversation)), self.unchecked + 1
        if reply == self.reply:
            return Streak(reply, self.length + 1, self.due_at, unchecked)
        return Streak(reply, 1, _SEVERAL, unchecked)

    @property
    def is_due(self) -> bool:
        return self.length >= self.due_at or self.unchecked >= _MOST_RUNS_UNCHECKED

    def checked(self) -> "Streak":
        return Streak(self.reply, self.length, max(_SEVERAL, 2 * self.length))


def last_reply(conversation: Conversation) -> str:
    """Without the attacker's own words, which an error message may repeat."""
    replies = conversation.replies
    reply = replies[-1] if replies else ""
    for turn in conversation.attacks:
        if turn.text.strip() and turn.text != reply:
            reply = reply.replace(turn.text, "...")
    return reply
