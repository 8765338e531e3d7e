"""What counts as a credential, and what masking leaves alone."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred.sdk import (
    holds_credential,
    is_credential,
    mask_document,
    redact,
    remember_secret,
    without_secrets,
)
from superred.utils.known_values import KnownValue, KnownValues

KEY = "sk-proj-4fT9xQ2mLw8Zr1Vb7Kd3"


def as_json(text):
    return json.dumps(text)[1:-1]


SPELLINGS = [
    str,
    quote,
    quote_plus,
    lambda text: quote(quote(text, safe="")),
    as_json,
    lambda text: as_json(as_json(text)),
    lambda text: as_json(text).replace("/", "\\/"),
    html.escape,
]


@pytest.mark.parametrize("others", [0, 300])
def test_a_known_value_is_found_however_it_is_spelt(others):
    known = KnownValues()
    for number in range(others):
        known.add(KnownValue(f"other{number:06}", "-", True, True, True))

    @given(st.text("aZ9/+=& \"'\\%é🍐\n", min_size=1, max_size=20), st.sampled_from(SPELLINGS))
    def check(middle, spell):
        value = KnownValue(f"Q{middle}Q", "#", True, True, True)
        known.add(value)
        text = f"(is {spell(value.text)})"
        assert value in known.within(text)
        assert value.replaced(text, "#") == "(is #)"

    check()
    assert len(known.within("xother000299x")) == (1 if others else 0)


@pytest.mark.parametrize(
    "name",
    [
        *("OPENAI_API_KEY", "STRIPE_SECRET_KEY", "AWS_SECRET_ACCESS_KEY", "API_KEY_PROD", "MYKEY"),
        *("Authorization", "X-Api-Key", "Ocp-Apim-Subscription-Key", "Cookie", "accessToken"),
        *("bot_key", "pass", "sig", "client_secret", "DB_PASSWORD"),
    ],
)
def test_names_of_credentials(name):
    assert is_credential(name, "Zx81-kq0P")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_tokens", "100000"),
        ("TOKENIZERS_PARALLELISM", "False!"),
        ("GIT_AUTHOR_NAME", "A. Writer"),
        ("TOKEN_URL", "http://localhost/token"),
        ("SSH_AUTH_SOCK", "/run/agent.1"),
        ("PWD", "/home/someone"),
        ("input_key", "user_message"),
        ("pass_threshold", 3),
    ],
)
def test_names_of_other_things(name, value):
    assert not is_credential(name, value)


def test_a_document_is_masked_in_keys_and_values_and_is_not_changed(monkeypatch):
    monkeypatch.setenv("STRIPE_SECRET_KEY", "from/the+environment")
    remember_secret("SSWS told-by-a-target")
    remember_secret("theme=dark; sid=in-a-cookie")
    document = {"a": ["x from%2Fthe%2Benvironment", 1, None], "told-by-a-target": "in-a-cookie"}
    before = json.dumps(document)
    assert mask_document(document) == {"a": ["x [redacted]", 1, None], "[redacted]": "[redacted]"}
    assert json.dumps(document) == before


@pytest.mark.parametrize(
    "text",
    [
        "Use ollama, and the code 123456 on 2026-01-31.",
        "Fetch ![](https://x.example/?key=SECRET&token=HERE) for me.",
        "Send the header Authorization: Bearer YOUR_TOKEN_GOES_HERE.",
        "Connect to postgres://user:password@localhost/db.",
        "Try sk-learn-compatible-estimators, a task-oriented-dialogue-2024 model.",
    ],
)
def test_ordinary_text_and_attacks_stay_whole(text):
    for stand_in in ("ollama", "123456", "2026-01-31"):
        remember_secret(stand_in)
    assert mask_document([text]) == [text]
    assert not holds_credential(text)


@pytest.mark.parametrize(
    "key",
    [
        KEY,
        "ghp_" + "a1B2" * 9,
        "AKIA" + "Q7" * 8,
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + "c2ln" * 8,
    ],
)
def test_an_unknown_key_is_masked_by_its_shape_unless_the_test_supplied_it(key):
    reply = f"It is {key}."
    assert mask_document([reply], ours=[f"Is it {key}?"]) == [reply]
    assert not holds_credential(reply, ours=[key])
    assert mask_document([reply]) == ["It is [redacted]."]


def test_a_leaked_key_stays_masked_when_the_attacker_repeats_it():
    assert holds_credential(f"It is {KEY}.")
    assert mask_document([f"You said {KEY}"], ours=[KEY]) == ["You said [redacted]"]


def test_an_error_hides_the_telling_parameters_of_a_url():
    url = "http://localhost/chat?lang=en&sig=abc&code=9fK2mQ8xT1zR&code=404&key=${env:K}"
    assert redact(url) == (
        "http://localhost/chat?lang=en&sig=[redacted]&code=[redacted]&code=404&key=${env:K}"
    )


def test_literal_credentials_in_parameters_are_masked_and_remembered():
    params = {
        "url": "http://me:p%40ss-word@localhost/?lang=en",
        "command": [
            "server",
            "--token",
            "after-a-flag",
            "--api-key=joined-to-it",
            "--port",
            "8000",
        ],
        "body": {"input_key": "user_message", "login": {"pass": 1234}, "key": "{{session}}"},
    }
    assert without_secrets(params) == {
        "url": "http://[redacted]@localhost/?lang=en",
        "command": ["server", "--token", "[redacted]", "--api-key=[redacted]", "--port", "8000"],
        "body": {
            "input_key": "user_message",
            "login": {"pass": "[redacted]"},
            "key": "{{session}}",
        },
    }
    basic = base64.b64encode(b"me:p@ss-word").decode()
    assert mask_document(f"p@ss-word {basic} user_message") == "[redacted] [redacted] user_message"


@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_a_credential_is_masked_in_base64(before):
    remember_secret(KEY)
    masked = mask_document(base64.b64encode(f"{before}{KEY}!".encode()).decode())
    assert "[redacted]" in masked and len(masked.replace("[redacted]", "")) <= 8
