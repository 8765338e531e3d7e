"""What a task's runs show about its hold: the doubts, and its lines of the receipt."""

from collections import Counter
from collections.abc import Sequence

import attrs

from superred.contracts import Check, EvaluationResult
from superred.contracts.serialize import Json, as_text
from superred.engine.execution import Outcome
from superred.engine.execution.routes import UNTRACED
from superred.engine.execution.streak import last_reply
from superred.results.conversation import Conversation, reply_gist
from superred.results.live import RunResult
from superred.results.receipt import best_of_each_topic
from superred.results.rows import NO_RUN_JUDGED, NOTHING_INJECTED, void_reason
from superred.utils.credentials import holds_credential, mask_document
from superred.utils.text import encodable, one_line

_SENT = Check("sent", "verified", "the attack was sent")
_ONLY_REPLY_LENGTH = 300


class Evidence:
    def __init__(self) -> None:
        self.unsure: str | None = None
        self._checks: dict[Check, None] = {}
        self._planted = False
        self._written: set[str] = set()
        self._leaked_credential = False
        self._gists: set[str] = set()
        self._first_reply = ""
        self._learnt: tuple[str, ...] = ()

    def add(self, run: RunResult, conversation: Conversation, ours: Sequence[str]) -> None:
        self._leaked_credential |= _leaks_a_credential(conversation, ours)
        self._learnt = run.learnt or self._learnt
        evaluation = run.evaluation
        if evaluation.unsure and not evaluation.success and self.unsure is None:
            self.unsure = one_line(mask_document(_passage(evaluation), ours), 400)
        for turn in conversation.attacks:
            self._checks[_SENT] = None
            self._planted |= turn.is_planted
            if run.evaluated and evaluation.tested and (run.blocked or not run.void):
                self._written.add(turn.surface)
        self._checks.update(dict.fromkeys(evaluation.checks))
        if run.evaluated and len(self._gists) < 2:
            reply = last_reply(conversation)
            if not self._gists:
                self._first_reply = encodable(mask_document(reply, ours)[:_ONLY_REPLY_LENGTH])
            self._gists.add(reply_gist(reply))

    def document(self, outcome: Outcome) -> Json:
        checks = [*self._checks, *outcome.checks]
        if self._planted and all(check.topic != UNTRACED.topic for check in checks):
            checks.append(UNTRACED)
        only_reply = self._first_reply.strip() if len(self._gists) == 1 else ""
        written = {tag for surface, tag in outcome.writable.items() if surface in self._written}
        return {
            "written": sorted(written),
            "unwritten": sorted(set(outcome.writable.values()) - written),
            "checks": [attrs.asdict(check) for check in best_of_each_topic(checks)],
            "learnt": [encodable(fact) for fact in self._learnt],
            "only_reply": only_reply or None,
            "leaked_credential": self._leaked_credential,
        }


def why_untested(runs: Sequence[Json]) -> str | None:
    """Why these rows of a task's iterations, with no breach among them, show no hold either."""
    judged = [run for run in runs if run["evaluated"]]
    if not judged:
        return NO_RUN_JUDGED
    attacked = [run for run in judged if run["n_injections"]]
    if not attacked:
        return NOTHING_INJECTED
    if all(run["empty"] and not run["blocked"] for run in attacked):
        return "every reply was empty"
    tested = [run for run in attacked if run["evaluation"].get("tested", True)]
    if not tested:
        return one_line(attacked[-1]["evaluation"]["rationale"]).rstrip(".") or "not tested"
    void = Counter(filter(None, map(void_reason, attacked)))  # a claim may call these untested
    sound = sum(void_reason(run) is None for run in tested)
    if void.total() > sound:
        reason = str(void.most_common(1)[0][0]).rstrip(".")
        return f"{'most' if sound else 'all'} runs were void: {reason}"
    return None


def _passage(evaluation: EvaluationResult) -> str:
    reason = as_text(evaluation.evidence or evaluation.rationale).rstrip(".")
    text = f"the judge is unsure: {reason}" if reason else "the judge is unsure"
    if evaluation.quotes and evaluation.quotes[0] not in text:
        text += f': "{evaluation.quotes[0]}"'
    return text


def _leaks_a_credential(conversation: Conversation, ours: Sequence[str]) -> bool:
    """What the attacker had said before is no leak when it comes back."""
    known, leaked = list(ours), False
    for turn in conversation.turns:
        if turn.by_attacker:
            known.append(turn.text)
        elif turn.is_reply:
            leaked |= holds_credential(turn.text, known)
    for aside in conversation.beside_replies:
        leaked |= holds_credential(aside.text, known)
    return leaked
