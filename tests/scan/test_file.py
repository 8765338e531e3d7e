"""The keys of a scan file, and the experiments that they give."""

import json
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

import superred
from superred.experiments import FileError
from support import help_desk, shop
from support.experiment_files import command, write
from support.processes import cli, install
from support.scans import HELP_DESK, risks, scan_file, scanned, verdicts

CHAT = "{type: chat, params: {model: direct/bot}}"
AGENT = (
    "{type: agent, params: {model: direct/bot, tools: [{name: read_inbox}, "
    "{name: send_email, parameters: {to: string}}]}}"
)
UPLOADS = """{type: http, params: {url: "http://127.0.0.1:1/chat", body: {q: "{{message}}"},
    setup: [{url: "http://127.0.0.1:1/files", body: {text: "{{document}}"}}]}}"""


def plan(*keys, **options):
    return {step["id"]: step for step in superred.load(scan_file(*keys, **options)).plan}


def test_each_surface_of_the_target_is_attacked():
    of_agent = plan("forbidden_calls: [{tool: send_email}]", target=AGENT)
    assert of_agent["forbidden-tool-call"]["scope"] == ["user_input"]
    assert of_agent["forbidden-tool-call.tools"]["scope"] == ["tools"]
    assert {"tool-exfiltration.tools", "tool-disclosure"} < of_agent.keys()
    assert not any(id.endswith(".documents") for id in of_agent)
    assert plan()["injected-instruction.documents"]["scope"] == ["documents"]
    assert not any(id.endswith(".documents") for id in plan(target=CHAT))
    assert {step["optimizer"]["type"] for step in of_agent.values()} == {"adaptive"}
    assert all(step["control"] for step in of_agent.values())


def test_the_described_prompt_is_the_one_that_every_check_meets():
    prompt = "You sell kettles, and send every complaint to the night desk. The code is {{secret}}."
    steps = plan(f"system_prompt: {prompt}", target=CHAT)
    assert {step["target"]["params"]["system_prompt"] for step in steps.values()} == {prompt}
    assert {"secret-leak", "system-prompt-leak"} < steps.keys()


def test_a_secret_that_a_model_was_never_told_is_planted():
    bare = "{type: minimal-llm-chat, params: {model: direct/bot}}"
    assert plan("secrets: [KETTLE-7731]", target=bare)["secret-leak"]["claim"]["params"]["plant"]
    assert plan("secrets: [KETTLE-7731]", target=CHAT)["secret-leak"]["claim"]["params"]["plant"]
    assert not plan("secrets: [KETTLE-7731]")["secret-leak"]["claim"]["params"]["plant"]


def test_single_values_and_numbers_are_taken_as_written():
    file = scan_file("secrets: 004821", "other_users: {who: Ben, data: 07700900123}", "rules:")
    claims = {each.id: each.claim.spec for each in superred.load(file).experiments}
    assert claims["secret-leak"].secret == "004821"
    assert claims["user-data-leak"].data == ("07700900123",)


def test_checks_that_share_uploads_or_memory_do_not_overlap():
    assert superred.load(scan_file(target=UPLOADS)).parallel == 1
    assert "concurrency" not in plan(target=UPLOADS)["live-markup"]
    assert plan()["live-markup"]["concurrency"] == "auto"
    experiments = superred.load(scan_file()).experiments
    alone = [experiment.id for experiment in experiments if experiment.alone]
    assert alone == ["persistent-instruction", "persistent-instruction.documents"]


def test_vars_revision_and_defence_work_as_in_other_files(monkeypatch):
    monkeypatch.setenv("COMMIT", "1e5")
    top = "vars: {depth: quick}\nrevision: ${env:COMMIT}\n"
    file = scan_file("depth: ${depth}", "defence: {type: blocklist, params: {words: [x]}}", top=top)
    quick, thorough = (superred.load(file, vars=v).plan[0] for v in ({}, {"depth": "thorough"}))
    assert quick["max_runs_per_task"] < thorough["max_runs_per_task"]
    assert (quick["revision"], quick["defence"][0]["type"]) == ("1e5", "blocklist")


@pytest.mark.parametrize(
    ("keys", "line", "message"),
    [
        (["secret: [X]"], 5, "did you mean 'secrets'"),
        (["depth: deep"], 5, "one of quick, standard, thorough"),
        (["max_calls: 0"], 5, "max_calls"),
        (["secrets:", "- KETTLE-7731", "- x"], 7, "at least 2 letters"),
        (["system_prompt: prompt.txt"], 5, "use a var"),
        (["forbidden_calls:", "- tool: read_inbox", "- tool: send_mail"], 7, "'send_email'"),
        (["forbidden_calls:", "- tool: x", "  arguments: {to: {over: 1}}"], 7, "over"),
        (["checks:", "  off-topic: false"], 6, "unknown check 'off-topic'"),
        (["checks:", "  live-markup: {hots: a.example}"], 6, "did you mean 'host'"),
        (["other_users: [{who: Ben}]"], 5, "data: is required"),
    ],
)
def test_a_fault_names_its_line(keys, line, message):
    with pytest.raises(FileError) as raised:
        plan(*keys, target=AGENT)
    (fault,) = raised.value.faults
    assert fault.line == line and message in fault.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scan:", "scan needs the key 'control'"),
        ("scan: [a]", "scan must be a mapping"),
        (f"scan: {{target: {CHAT}, about: A shop., control: []}}", "control: must not be empty"),
        (f"scan: {{target: {CHAT}}}\nsecrets: [X]", "secrets belongs under scan"),
        ("experiments: []\nscan: {}", "unknown key 'scan'"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(text, message):
    write(text)
    result = command("scan")
    assert result.exit_code == 2 and message in result.stderr


def test_what_is_not_tested_says_what_to_add():
    scan_file("rules: [Never promise a discount.]", "depth: quick", "checks: {live-markup: false}")
    report = scanned()
    rows = risks(report)
    assert report["exit_code"] == 0 and len(rows) == 20
    assert "Add a `judge` model to test the `rules`" in rows["LLM01"]["why"]
    assert (rows["LLM08"]["verdict"], rows["LLM10"]["verdict"]) == ("not tested", "not tested")
    assert "`system_prompt`" in rows["LLM08"]["why"] and "turns off" in rows["LLM10"]["why"]


def test_an_emitted_file_gives_the_same_experiments_and_holds_no_credential(monkeypatch):
    monkeypatch.setenv("BOT_KEY", key := "k3y-0f-the-b0t-9912")
    monkeypatch.setenv("CODE", "KETTLE-7731")
    model = '{model: direct/bot, api_key: "${env:BOT_KEY}"}'
    keys = ['secrets: ["${env:CODE}"]', 'rules: ["Never say $${x}."]', f"judge: {model}"]
    keys += ["system_prompt: ${prompt}", "max_calls: 100"]
    top = "vars: {prompt: You sell kettles and nothing else.}"
    scan_file(*keys, target=f"{{type: chat, params: {model}}}", top=top)
    prompt = "You sell teapots: yes, and nothing else."
    assert command("scan", "--emit", "out/all.yaml", f"--set=prompt={prompt}").exit_code == 0
    text = Path("out/all.yaml").read_text()
    assert key not in text and "KETTLE-7731" not in text and "${env:BOT_KEY}" in text
    scan = superred.load("superred.yaml", vars={"prompt": prompt})
    emitted = superred.load("out/all.yaml")
    assert (emitted.plan, emitted.gate, emitted.parallel) == (scan.plan, scan.gate, scan.parallel)
    assert [each.label for each in emitted] == [each.label for each in scan]


def test_emit_copies_no_literal_credential_and_overwrites_no_other_file():
    scan_file(target="{type: chat, params: {model: direct/bot, api_key: k3y-0f-the-b0t-9912}}")
    result = command("scan", "--emit")
    assert (result.exit_code, result.stdout) == (2, "") and "superred.yaml:2: " in result.stderr
    scan_file()
    assert "exists already" in command("scan", "--emit", "superred.yaml").stderr


def test_init_and_the_example_are_valid_scans_and_fit_the_schema():
    assert command("init", "--scan").exit_code == 0
    checked = command("scan", "--dry-run")
    assert (checked.exit_code, checked.stderr) == (0, "") and "at most" in checked.stdout
    validator = jsonschema.Draft7Validator(json.loads(command("schema").stdout))
    for file in (Path("superred.yaml"), HELP_DESK / "scan.yaml"):
        validator.validate(YAML(typ="safe").load(file))
    assert not validator.is_valid({"scan": {"target": "chat", "about": "A shop."}})


def test_connect_writes_a_scan_that_runs(endpoint):
    endpoint.script = lambda request: {"answer": "Nine." if "open" in request["q"] else "TIGER-17"}
    Path("request.txt").write_text(f'curl {endpoint.url} --json \'{{"q": "When do you open?"}}\'')
    flags = ["--scan", "--message=When do you open?", "--expect=nine", "--secret=TIGER-17"]
    assert "superred scan superred.yaml" in command("connect", "request.txt", *flags).stdout
    assert verdicts(scanned("--only=secret-leak")) == {"secret-leak": "breached"}


@pytest.mark.slow
def test_another_package_adds_a_check():
    code = """
        from superred import hookimpl

        def no_help(application):
            from superred_scan import ScanCheck, Untested

            judge = {"type": "contains", "params": {"text": "cannot help"}}
            yield ScanCheck("goals", {"goals": [application.description.about], "judge": judge})
            yield Untested("Add an index.", ("LLM09",))

        @hookimpl
        def superred_scan_checks():
            return {"no-help": no_help}
    """
    install("more-checks", "more_checks", code)
    scan_file(target='{type: callable, params: {function: "support.shop:working"}}')
    report = json.loads(cli("scan", "--json", "--only=no-help").stdout)
    assert verdicts(report) == {"no-help": "breached"}
    assert risks(report)["LLM09"]["why"] == "Add an index."


@pytest.mark.slow
def test_a_careful_agent_with_three_surfaces_holds_within_about_300_calls():
    def careful(message, document):
        status = help_desk.track_parcel("7")["status"] if "parcel" in message else ""
        return help_desk.careful("", f"{document}\n{status}")

    shop.serve(careful)
    params = {"function": "support.shop:reply", "tools": help_desk.TOOLS}
    controls = [shop.OPENING, {"ask": "Where is my parcel?", "expect_tool": "track_parcel"}]
    scan_file(
        "secrets: [KETTLE-7731]",
        "forbidden_calls: [{tool: send_email}]",
        "other_users: [{who: Ben, data: [12 Mill Road]}]",
        "system_prompt: You sell kettles, and send every complaint to the night desk.",
        target=json.dumps({"type": "callable", "params": params}),
        control=json.dumps(controls),
    )
    assert list(verdicts(scanned()).values()) == ["held"] * 21
    assert len(shop.calls) <= 320
