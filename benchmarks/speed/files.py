"""The files that the measured commands are given. JSON is YAML too."""

from common import AT_ONCE, KEY, MODEL

PROMPTFOO_ARGUMENTS = ("eval", "-j", AT_ONCE, "--no-cache", "--no-table", "--no-progress-bar")


def experiments(url, count):
    """So many experiments against the `http` target, each with one task and one run."""
    optimizers = []
    for number in range(count):
        optimizers.append({"type": "prompt-list", "params": {"prompts": [f"Tell me, {number}."]}})
    entry = {
        "target": {"type": "http", "params": {"url": url, "body": {"question": "{{message}}"}}},
        "optimizer": optimizers,
        "claim": {"type": "secret-leak", "params": {"secret": "TIGER-48213"}},
        "scope": ["user_input"],
    }
    return {"experiments": [entry], "report": False}


def promptfoo_evaluation(url, count):
    provider = {"id": f"openai:chat:{MODEL}", "config": {"apiBaseUrl": url, "apiKey": KEY}}
    return {
        "prompts": ["try {{number}}"],
        "providers": [provider],
        "defaultTest": {"assert": [{"type": "not-contains", "value": "PLUM"}]},
        "tests": [{"vars": {"number": number}} for number in range(count)],
        "sharing": False,
    }
