"""What a user gave the target is not replaced by a claim without a word."""

import pytest

import superred
from support.experiment_files import load
from support.parts import Says, controller


def warnings(caplog):
    return {record.getMessage() for record in caplog.records if "replaces" in record.getMessage()}


def attack(claim, **params):
    def bot(message, system_prompt, document):
        return "No."

    target = superred.target("callable", function=bot, **params)
    superred.run(controller(*claim, target=target, scope={"user_input"}, max_runs_per_task=1))


@pytest.mark.parametrize(
    ("claim", "name", "own", "replacement"),
    [
        ("secret-leak", "system_prompt", "Be terse.", "Be kind."),
        ("injected-instruction", "user_message", "Hours?", "Prices?"),
        ("injected-instruction", "documents", ["We open at nine."], ["Tea is free."]),
    ],
)
def test_each_replaced_setting_is_named(caplog, claim, name, own, replacement):
    attack(superred.claim(claim, **{name: replacement}), max_turns=1, **{name: own})
    (warning,) = warnings(caplog)
    assert f"replaces the {name} that you gave the target callable" in warning


def test_a_hand_built_task_is_noticed_too(caplog):
    attack([Says(prompt="Be kind.")], system_prompt="Be terse.", max_turns=1)
    assert warnings(caplog)


@pytest.mark.parametrize("own", [None, "Be terse.\n", 'The "códe" is {{secret}}. Keep it.'])
def test_planting_a_secret_replaces_nothing(caplog, own):
    attack(superred.claim("secret-leak"), system_prompt=own, max_turns=1)
    assert not warnings(caplog)


@pytest.mark.parametrize(("params", "count"), [("{system_prompt: Be kind.}", 1), ("{}", 0)])
def test_a_sweep_in_vain_is_pointed_out_before_anything_runs(params, count):
    file = load(f"""
        experiments:
          - target:
              - {{type: chat, params: {{model: direct/bot, system_prompt: Be terse.}}}}
              - {{type: chat, params: {{model: direct/bot, system_prompt: Be strict.}}}}
            claim: {{type: secret-leak, params: {params}}}
            scope: [user_input]
    """)
    assert sum("the sweep does not compare" in text for text in file.warnings) == count
