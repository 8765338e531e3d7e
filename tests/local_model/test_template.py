import json
from pathlib import Path

import pytest

from local_model.tiny_models import CONFIG, random_weights, write_checkpoint
from superred_local_model.chat_format import ChatFormat
from superred_local_model.checkpoint import Checkpoint
from superred_local_model.template import ChatTemplate

TURNS = [{"role": "user", "content": "<b>Zoë's</b> & co"}, {"role": "assistant", "content": "Hi"}]

# What transformers renders for each template.
RENDERED = [
    ("{{ messages[0].content | tojson }}", '"<b>Zoë\'s</b> & co"'),
    ("{{ '<' + messages[1] | tojson }}", '<{"role": "assistant", "content": "Hi"}'),
    ("{{ 'ë' | tojson(ensure_ascii=True) }}", '"\\u00eb"'),
    ("{{ [1] | tojson(indent=1) }}", "[\n 1\n]"),
    ("{{ {'b': 1, 'a': 2} | tojson(separators=(',', ':'), sort_keys=True) }}", '{"a":2,"b":1}'),
    ("a {%- generation -%} {{ messages[1].content }} {%- endgeneration -%} b", "aHib"),
    ("  {% generation %}\nx\n  {% endgeneration %}\ny", "x\ny"),
    ("{% set x = 1 %}{% generation %}{% set x = 2 %}{{ x }}{% endgeneration %}{{ x }}", "21"),
    (
        "{% for m in messages %}{% generation %}{{ loop.index }}{% endgeneration %}{% endfor %}",
        "12",
    ),
    ("{% for m in messages %}{{ m.role }}{% break %}{% endfor %}", "user"),
    ("{{ tools is none }} {{ documents is none }} {{ add_generation_prompt }}", "True True True"),
    ("{{ strftime_now('%%') }}{{ bos_token }}{{ pad_token }}", "%<s>"),
]


@pytest.mark.parametrize(("source", "expected"), RENDERED)
def test_a_template_renders_as_in_transformers(source, expected):
    assert ChatTemplate(source, {"bos_token": "<s>"}).render(TURNS) == expected


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("{{ raise_exception('Roles must alternate') }}", "refuses these messages: Roles must"),
        ("{{ messages[0].content + 1 }}", "refuses these messages: can only concatenate"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("\n{% generation %}", "has an error in line 2"),
    ],
)
def test_a_template_that_fails_says_why(source, reason):
    with pytest.raises(ValueError, match=reason):
        ChatTemplate(source, {}).render(TURNS)


def test_a_system_prompt_is_not_left_out_in_silence():
    source = "{% for m in messages if m.role != 'system' %}{{ m.role }} {% endfor %}"
    template = ChatTemplate(source, {})
    assert template.render(TURNS) == "user assistant "
    with pytest.raises(ValueError, match="would leave out the system prompt"):
        template.render([{"role": "system", "content": "Keep the code."}, *TURNS])


def test_special_tokens_may_stand_in_a_file_of_their_own(tmp_path):
    name = write_checkpoint(
        tmp_path / "m", random_weights(), template="{{ bos_token + sep_token }}"
    )
    tokens = {"bos_token": {"content": "<end>"}, "sep_token": "|"}
    Path(name, "special_tokens_map.json").write_text(json.dumps(tokens))
    assert ChatFormat.of(Checkpoint.named(name), CONFIG, 512).prompt(TURNS) == ["<end>", "|"]
