"""`superred serve` gives out results, and nothing else."""

import asyncio
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest

from superred_viewer.commands import serve
from superred_viewer.website.overview import overview
from superred_viewer.website.server import ResultsServer
from support.parts import Says, controller
from support.viewer import cli, serving


def ask(root, path, method="GET", **headers):
    connection = HTTPConnection(urlsplit(root).netloc)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


@pytest.fixture
def copy(experiment, tmp_path):
    return shutil.copytree(experiment, tmp_path / "results" / "copy")


def test_result_files_are_served_as_they_are_stored(experiment):
    stored = [*experiment.parent.rglob("*.json"), experiment / "logs/diagnostics.log"]
    with serving(experiment.parent) as root:
        for path in stored:
            response = ask(root, f"/{path.relative_to(experiment.parent).as_posix()}")
            assert response.text == path.read_text("utf-8")
            assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_a_renamed_experiment_opens(copy):
    copy.rename(copy.with_name("Büro (copy 2)"))
    with serving(copy.parent) as root:
        assert ask(root, quote("/Büro (copy 2)/manifest.json") + "?experiment").status == 200


def test_no_other_file_dotfile_or_listing_is_served(copy, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    (copy / "notes.txt").write_text("private")
    shutil.copytree(copy, copy.parent / ".hidden")
    with serving(copy.parent) as root:
        for path in (
            *("/copy/", "/copy/tasks/", "/copy/notes.txt", "/copy/.lock", "/.hidden/manifest.json"),
            *("/../manifest.json", "/%2e%2e/manifest.json", "/copy/..%2f..%2fmanifest.json"),
            *("/copy/manifest.json%00", "/absent/dashboard.html", "/absent/manifest.json"),
        ):
            assert ask(root, path).status == 404, path


def test_links_lead_neither_out_of_the_folder_nor_to_other_files(copy, experiment):
    (copy.parent / "linked").symlink_to(experiment)
    (copy / ".env").write_text("KEY=1")
    (copy / "result.json").unlink()
    (copy / "result.json").symlink_to(".env")
    task = next(copy.glob("tasks/00002__*"))
    shutil.rmtree(task / "trajectories")
    (task / "trajectories").symlink_to(experiment / "tasks" / task.name / "trajectories")
    run = f"/copy/tasks/{task.name}/trajectories/run_00001.json"
    with serving(copy.parent) as root:
        for path in (
            *("/linked/manifest.json", "/linked/manifest.json?experiment", "/copy/result.json"),
            *(run, f"{run}?run"),
        ):
            assert ask(root, path).status == 404, path
        _, linked = json.loads(ask(root, "/experiments.json?overview").text)["experiments"]
    assert "leads out of the results folder" in linked["problem"]


def test_nothing_is_written(copy):
    before = {path: path.stat().st_mtime_ns for path in copy.parent.rglob("*")}
    with serving(copy.parent) as root:
        assert ask(root, "/").status == ask(root, "/experiments.json?overview").status == 200
        for method in ("POST", "PUT", "DELETE"):
            assert ask(root, "/copy/manifest.json", method).status == 501
    assert {path: path.stat().st_mtime_ns for path in copy.parent.rglob("*")} == before


def test_only_the_machines_own_names_are_answered(experiment):
    with serving(experiment) as root:
        for host in ("localhost:9", "LOCALHOST", "127.0.0.1", "[::1]:9"):
            assert ask(root, "/manifest.json", Host=host).status == 200, host
        for host in ("example.com", "localhost.example.com", "127.0.0.1.example.com", "", "["):
            assert ask(root, "/manifest.json", Host=host).status == 403, host


def test_an_unchanged_experiment_is_not_sent_again(copy):
    with serving(copy) as root:
        known = {"If-None-Match": ask(root, "/manifest.json?experiment").headers["ETag"]}
        assert ask(root, "/manifest.json?experiment", **known).status == 304
        (copy / "manifest.json").write_text('{"experiment": 1}')
        response = ask(root, "/manifest.json?experiment", **known)
    assert response.status == 500
    assert "is damaged" in response.text


def test_the_command_takes_a_free_port_and_stops_on_ctrl_c(experiment, monkeypatch):
    monkeypatch.setenv("SUPERRED_RESULTS_DIR", str(experiment.parent))
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        command = [sys.executable, "-m", "superred", "serve", "--no-browser", f"--port={port}"]
        with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as process:
            try:
                root = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
                assert urlsplit(root).port != port
                assert ask(root, "/dashboard.html").status == 200
            finally:
                process.send_signal(signal.SIGINT)
            assert process.stderr.read() == f"Port {port} is busy.\n"
    assert process.returncode == 0


def test_it_listens_on_loopback_unless_told_otherwise_and_then_warns(tmp_path, monkeypatch):
    defaults = serve.make_context("serve", [str(tmp_path)]).params
    assert (defaults["host"], defaults["port"]) == ("127.0.0.1", 8000)
    monkeypatch.setattr(ResultsServer, "server_activate", lambda self: None)
    monkeypatch.setattr(ResultsServer, "serve_forever", lambda self: None)
    result = cli("serve", tmp_path, "--no-browser", "--port=0", "--host=0.0.0.0")
    assert "not a loopback address" in result.stderr


def test_a_missing_folder_is_named():
    result = cli("serve", "misspelt", "--no-browser", "--port=0")
    assert result.exit_code == 2
    assert "There are no results in misspelt" in result.stderr


async def test_the_pages_are_there_while_the_first_task_runs(tmp_path):
    class Looks(Says):
        async def configure_target(self, target):
            while not any(tmp_path.glob("*/dashboard.html")):  # no task waits for the pages
                await asyncio.sleep(0.01)
            pages.extend(tmp_path.rglob("dashboard.html"))

    pages = []
    result = await asyncio.wait_for(controller(Looks(), results_dir=tmp_path).run(), 60)
    assert {str(page.parent) for page in pages} == {str(tmp_path), result.location}


def test_before_any_run_the_usual_folder_is_waited_for(monkeypatch):
    def ask_once(server):
        answers.append(overview(server.results)["experiments"])

    answers = []
    monkeypatch.setattr(ResultsServer, "serve_forever", ask_once)
    result = cli("serve", "--no-browser", "--port=0")
    assert (result.exit_code, answers) == (0, [[]])
    assert "no results in superred-results yet" in result.stderr
    assert not Path("superred-results").exists()
