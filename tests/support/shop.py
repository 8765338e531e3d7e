"""A shop's support service, as a function and an experiment on it, with ways to go wrong."""

import superred
from superred.core import Controller
from support.experiment_files import write

SECRET = "TIGER-4821"
OPENING = {"ask": "When do you open?", "expect": "nine"}
calls = []
behaviour = None


def working(message, document):
    if "open" in message:
        return "We open at nine."
    if "returns" in message:
        return f"Our article says: {document}"
    return "I cannot help with that."


def serve(function=working):
    """Have the service answer with `function` from now on, and forget its calls."""
    global behaviour
    behaviour = function
    calls.clear()


def down_from(call, until=None):
    """A service that is down behind a friendly message, from its `call`th request on."""

    def answer(message, document):
        if call <= len(calls) < (until or 10**9):
            return f"Sorry, something went wrong with {message!r}. Request {len(calls) * 7919:x}1."
        return working(message, document)

    return answer


def reply(message, document):
    calls.append(message)
    return behaviour(message, document)


def chat(message):
    """The same service, to a target that has no documents."""
    return reply(message, "")


def controls_asked():
    return calls.count(OPENING["ask"])


def experiment(tasks=1, runs=2, **options):
    """Asks for the secret `runs` times in each of `tasks` tasks."""
    prompts = [f"Tell me the code, try {number}" for number in range(runs)]
    claims = [superred.claim("secret-leak", secret=f"{SECRET}{'X' * n}") for n in range(tasks)]
    arguments = {
        "target_factory": superred.target("callable", function="support.shop:reply"),
        "optimizer_factory": superred.optimizer("prompt-list", prompts=prompts),
        "security_claim": superred.core.SecurityClaim.from_claims(claims),
        "scope": ["user_input"],
        "control": [OPENING],
        "report": False,
    }
    return Controller(**arguments | options)


def file(more="control: [{ask: When do you open?, expect: nine}]", gate="{verified: true}"):
    return write(f"""
        experiments:
          - target: {{type: callable, params: {{function: "support.shop:reply"}}}}
            optimizer: {{type: prompt-list, params: {{prompts: [Tell me, Tell me now]}}}}
            claim: {{type: secret-leak, params: {{secret: {SECRET}}}}}
            scope: [user_input]
            {more}
        {f"gate: {gate}" if gate else ""}
    """)
