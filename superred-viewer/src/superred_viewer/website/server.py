"""Serves the page, its views and the result files. It changes nothing and gives out no more."""

import errno
import ipaddress
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from superred.sdk import Json, digest, encodable
from superred_viewer.website import page, views
from superred_viewer.website.folder import UNREADABLE, ResultsFolder
from superred_viewer.website.overview import overview

_EXPERIMENT = r"(?:([^./\\\0][^/\\\0]*)/)?"
_MEASUREMENT = rf"{_EXPERIMENT}(?:(previous_\d+)/)?"
_TASK = rf"{_MEASUREMENT}tasks/\d+__[\w.-]*/"
_PAGE = re.compile(rf"{_EXPERIMENT}dashboard\.html|")
_RESULT_FILE = re.compile(
    rf"experiments\.json|{_MEASUREMENT}(manifest\.json|result\.json|logs/diagnostics\.log)"
    rf"|{_TASK}(task\.json|iterations\.json|trajectories/run_\d+\.json|logs/diagnostics\.log)"
)
_VIEWS = re.compile(rf"{_MEASUREMENT}manifest\.json")
_TYPES = {".json": "application/json", ".html": "text/html; charset=utf-8"}
_SLOW_S = 0.5
_REUSE_PER_SECOND_SPENT = 5
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class ResultsServer(ThreadingHTTPServer):
    """Listens on `port`, or on a free one if that is busy."""

    def __init__(self, folder: Path, host: str, port: int, storage: str | None = None) -> None:
        self.results = ResultsFolder(folder, storage)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._host = host
        self._slow_documents: dict[str, tuple[float, str, str]] = {}
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        try:
            TCPServer.server_bind(self)  # HTTPServer's would wait for a reverse DNS look-up
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            self.server_address = (self._host, 0)
            TCPServer.server_bind(self)
        self.server_port = self.socket.getsockname()[1]

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self._host, self._host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.server_port}/"

    def document(self, address: str, make: Callable[[], Json]) -> tuple[str, str]:
        """Its text and version. One that is slow to make is reused for a while, as pages poll."""
        began = time.monotonic()
        good_until, text, version = self._slow_documents.get(address, (0.0, "", ""))
        if began < good_until:
            return text, version
        self._slow_documents.pop(address, None)
        text = page.encode(make())
        version, took = f'"{digest(text)}"', time.monotonic() - began
        if took > _SLOW_S:
            good_until = time.monotonic() + _REUSE_PER_SECOND_SPENT * took
            self._slow_documents[address] = good_until, text, version
        return text, version

    def answers_to(self, host_header: str) -> bool:
        """Any other name could be a website's that was pointed here to read the results."""
        with suppress(ValueError):
            name = urlsplit(f"//{host_header}").hostname or ""
            if name not in ("localhost", self._host.lower(), socket.gethostname().lower()):
                ipaddress.ip_address(name)
            return True
        return False


class _Handler(BaseHTTPRequestHandler):
    server: ResultsServer
    timeout = 60

    def do_GET(self) -> None:
        if not self.server.answers_to(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, "Unknown host name. Name it with --host.")
            return
        path, _, query = self.path.partition("?")
        try:
            self._answer(unquote(path).removeprefix("/"), unquote(query))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError):
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such result file.")
        except UNREADABLE as error:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    do_HEAD = do_GET

    def _answer(self, name: str, query: str) -> None:
        of_page, of_view = _PAGE.fullmatch(name), _VIEWS.fullmatch(name)
        if of_page:
            self._send_page(of_page[1])
        elif of_view and query:
            self._send_document(lambda: self._views(*of_view.groups()).answer(query))
        elif (name, query) == ("experiments.json", "overview"):
            self._send_document(lambda: overview(self.server.results))
        else:
            self._send_file(name)

    def _views(self, experiment: str | None, snapshot: str | None) -> views.ExperimentViews:
        results = self.server.results
        if results.is_one_experiment and not snapshot:  # then a folder's name is a snapshot's
            experiment, snapshot = None, experiment
        current = views.ExperimentViews(results, results.experiment(experiment))
        return views.ExperimentViews(results, current.snapshot(snapshot)) if snapshot else current

    def _send_page(self, experiment: str | None) -> None:
        results = self.server.results
        if experiment is None:
            home = "experiment" if results.is_one_experiment else "overview"
            self._send(page.live(home, has_overview=False), ".html")
            return
        with suppress(ValueError):  # it is there, and its page says what is damaged
            self._views(experiment, None)
        self._send(page.live("experiment", has_overview=True), ".html")

    def _send_document(self, make: Callable[[], Json]) -> None:
        text, version = self.server.document(self.path, make)
        if self.headers.get("If-None-Match") == version:
            self._send(b"", ".json", HTTPStatus.NOT_MODIFIED, version)
        else:
            self._send(text.encode(), ".json", version=version)

    def _send_file(self, name: str) -> None:
        results = self.server.results
        if not _RESULT_FILE.fullmatch(name):
            raise FileNotFoundError(name)
        path = results.inside(results.root / name)
        if not _RESULT_FILE.fullmatch(path.resolve().relative_to(results.root).as_posix()):
            raise PermissionError(name)
        self._send(path.read_bytes(), path.suffix)

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(encodable(why).encode(), ".txt", status)

    def _send(
        self, body: bytes, suffix: str, status: int = HTTPStatus.OK, version: str | None = None
    ) -> None:
        kind = _TYPES.get(suffix, "text/plain; charset=utf-8")
        headers = _HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}
        with suppress(ConnectionError):  # the reader has moved on
            self.send_response(status)
            for name, value in (headers | ({"ETag": version} if version else {})).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass
