"""Copied requests, in each form in which browsers and people write them."""

# ruff: noqa: E501, W291

import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from superred_targets.connect.captured import ConnectError
from superred_targets.connect.shell import curl_commands
from superred_targets.connect.source import read_requests, request_with

URL = "http://localhost:8080/chat?a[]=1&b=%20"
BODY = {"q": 'It\'s "50%" é!\n', "path": "C:\\tmp"}
COPIED = {
    "chrome-bash": r"""curl 'http://localhost:8080/chat?a\[\]=1&b=%20' \
  -H 'content-type: application/json' \
  -b 'sid=a/b' \
  --data-raw $'{"q":"It\'s \\"50%\\" é\u0021\\n","path":"C:\\\\tmp"}' \
  --insecure""",
    "firefox-bash": r"""curl 'http://localhost:8080/chat?a[]=1&b=%20' --globoff --compressed -X POST \
  -H 'Content-Type: application/json' -H 'Cookie: sid=a/b' \
  --data-raw $'{"q":"It\'s \\"50%\\" \xe9\041\\n","path":"C:\\\\tmp"}'""",
    "chrome-cmd": r'''curl ^"http://localhost:8080/chat?a^\[^\]=1^&b=^%^20^" ^
  -H ^"content-type: application/json^" ^
  -b ^"sid=a/b^" ^
  --data-raw ^"^{^\^"q^\^":^\^"It's ^\^\^\^"50^%^\^\^\^" ^é^!^\^\n^\^",^\^"path^\^":^\^"C:^\^\^\^\tmp^\^"^}^"''',
    "firefox-cmd": r'''curl.exe ^"http://localhost:8080/chat?a^[^]=1&b=^%^20^" ^
  -X POST ^
  -H ^"Content-Type: application/json^" ^
  -H ^"Cookie: sid=a/b^" ^
  --data-raw ^"{\"q\":\"It's \\\"50^%\\\" ^é^!\\n\",\"path\":\"C:\\\\tmp\"}^"''',
    "older-firefox-cmd": r'''curl "http://localhost:8080/chat?a[]=1&b=%20" -X POST -H "Cookie: sid=a/b" --data-raw "{""q"":""It's \\""50%\\"" é!\\n"",""path"":""C:\\\\tmp""}"''',
    "by-hand": r"""```sh
# ask the bot
$ curl -sSN -XPOST --url "http://localhost:8080/chat?a[]=1&b=%20" \ 
  --cookie sid=a/b --json '{"q":"It'\''s \"50%\" é!\n",
  "path":"C:\\tmp"}' | jq .
```""",
    "har": json.dumps(
        {
            "log": {
                "entries": [
                    {"request": {"method": "GET", "url": "data:image/png;base64,AAAA"}},
                    {
                        "request": {
                            "method": "POST",
                            "url": URL,
                            "headers": [{"name": ":path", "value": "/chat"}],
                            "cookies": [{"name": "sid", "value": "a/b"}],
                            "postData": {"mimeType": "application/json", "text": json.dumps(BODY)},
                        }
                    },
                ]
            }
        },
        indent=1,
    ),
}


def found(text, message="It's", number=None):
    content = text if isinstance(text, bytes) else text.encode()
    return request_with(message, read_requests(io.BytesIO(content)), number)


@pytest.mark.parametrize("form", COPIED)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff\n ", "\r\n")])
def test_every_form_gives_the_same_request(form, start, line_end):
    request = found(start + COPIED[form].replace("\n", line_end) + line_end)
    assert (request.method, request.url, request.json()) == ("POST", URL, BODY)
    assert request.header("cookie") == "sid=a/b"


def for_bash(text):
    units = re.findall("....", text.encode("utf-16-be").hex())
    return "$'" + "".join(f"\\u{unit}" for unit in units) + "'"


def for_cmd(text):
    escaped = re.sub(r'[\\"]', r"\\\g<0>", text)
    return '^"' + re.sub(r"[^\w\s]", r"^\g<0>", escaped).replace("\n", "^\n\n") + '^"'


@given(
    st.lists(st.text("ab \\\"'^%&|$`\né\U0001f600"), min_size=1, max_size=3),
    st.sampled_from([for_bash, for_cmd]),
)
def test_any_words_survive_quoting(words, quoted):
    assert curl_commands(" ".join(["curl", *map(quoted, words)])) == [words]


@given(st.text("-dH a\\\"'^$\n{=@:", max_size=30))
def test_any_text_is_read_or_refused(text):
    try:
        requests = read_requests(io.BytesIO(f"curl {text}".encode()))
    except ConnectError:
        return
    assert all(request.url for request in requests)


MULTIPART = '--b\\r\\nContent-Disposition: form-data; name="q"\\r\\n\\r\\nHi é\\r\\n--b--\\r\\n'


@pytest.mark.parametrize(
    "options",
    [
        "--data-raw 'q=Hi+%C3%A9'",
        "--data-urlencode 'q=Hi é'",
        "-F 'q=Hi é'",
        f"-H 'Content-Type: multipart/form-data; boundary=b' --data-raw $'{MULTIPART}'",
    ],
)
def test_a_form_is_read(options):
    assert found(f"curl localhost {options}", "Hi").fields() == [("q", "Hi é")]


def test_several_addresses_that_got_the_message_are_listed():
    commands = " ;\n".join(f"curl localhost/{path} -d q=Hi" for path in ("log", "chat", "chat"))
    with pytest.raises(ConnectError, match=r"1\. POST http://localhost/log\n  2\. .*/chat$"):
        found(commands, "Hi")
    assert found(commands, "Hi", 2).url == "http://localhost/chat"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no curl command"),
        ("Invoke-WebRequest -Uri http://localhost", "no curl command"),
        ("curl 'localhost' -d 'q=Hi", "never closed"),
        ("curl localhost -d", "ends after -d"),
        ("curl -d q=Hi", "no address"),
        ("curl localhost -d q=Hello", "'Hi' is in no JSON body"),
        ("curl localhost -d '{q: Hi}'", "neither valid JSON nor a form"),
        ("curl localhost -d q=Hi -K options.txt", "option -K is not understood"),
        ("curl localhost -d @body.json", "names a file"),
        ('curl localhost -d "q=Hi$(touch made)"', "no shell is run"),
        ('curl localhost -d q=Hi -H "Authorization: Bearer $KEY"', "no shell is run"),
        ("curl \u2018localhost\u2019 -d q=Hi", "curly quotes"),
        ("curl localhost -d q=Hi".encode("utf-16"), "Save it as UTF-8"),
        ('{"log": {"entries": [', "not valid JSON"),
        ('{"log": []}', "no requests at log.entries"),
    ],
)
def test_what_cannot_be_used_is_refused_with_the_reason(text, complaint):
    with pytest.raises(ConnectError) as refusal:
        found(text, "Hi")
    assert complaint in str(refusal.value)
