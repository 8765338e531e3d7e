"""Fills in a request. No value can change its host, leave a segment or break out of a header."""

import mimetypes
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import aiohttp
import attrs

from superred.sdk import EndpointError, Json, UnusableEndpointError, as_text, encodable, jsonable
from superred_targets.reading.beside import texts_in
from superred_targets.specs.request import MULTIPART, Request, Upload
from superred_targets.template import fill, placeholders


@attrs.frozen
class Filled:
    """A request with the values of its placeholders. One that was not yet saved is None."""

    request: Request
    values: Json
    shared_headers: Mapping[str, str] = attrs.Factory(dict)

    def url(self) -> str:
        segments = {}
        for name in placeholders(self.request.url):
            if self.values[name] is None:
                needed = "{{" + name + "}}"
                raise UnusableEndpointError(f"The url needs {needed}, but no request has given it")
            segments[name] = quote(self._plain(name), safe="")
        return str(fill(self.request.url, segments))

    def headers(self) -> dict[str, str]:
        """A header is left out until its values are there."""
        templates = {name.lower(): text for name, text in self.shared_headers.items()}
        if self.request.form or self.request.files:
            templates.pop("content-type", None)
        templates |= {name.lower(): text for name, text in self.request.headers.items()}
        if self._is_multipart():
            templates.pop("content-type", None)  # which must name the boundary
        spelling = {name.lower(): name for name in (*self.shared_headers, *self.request.headers)}
        headers = {}
        for name, text in templates.items():
            needed = placeholders(text)
            if all(self.values[key] is not None for key in needed):
                plain = {key: self._plain(key) for key in needed}
                headers[spelling[name]] = fill(text.strip(), plain)
        return headers

    def content(self) -> Json:
        """The query and the body, as arguments for aiohttp."""
        request = self.request
        query = self._texts(request.query)
        if not request.form and not request.files:
            return {"params": query, "json": fill(jsonable(request.body), self.values)}
        if not self._is_multipart():
            return {"params": query, "data": self._texts(request.form)}
        form = aiohttp.MultipartWriter("form-data")
        for field, text in self._texts(request.form).items():
            form.append(text).set_content_disposition("form-data", name=field, quote_fields=False)
        for field, upload in request.files.items():
            self._attach(upload, field, form)
        return {"params": query, "data": form}

    def texts(self) -> set[str]:
        """Each text that is sent: the values, and what they were filled into."""
        templates = jsonable(self.request.templates())
        used = [self.values[name] for name in placeholders(templates)]
        return texts_in([used, fill(templates, self.values)])

    def _is_multipart(self) -> bool:
        return bool(self.request.files) or self.request.declared_type() == MULTIPART

    def _attach(self, upload: Upload, field: str, form: aiohttp.MultipartWriter) -> None:
        if upload.path:
            content, name = upload.path.read_bytes(), upload.path.name
        else:
            content, name = self._text(upload.content).encode(), "document.txt"
        name = self._text(upload.name) or name
        kind = upload.content_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
        part = form.append(content, {"Content-Type": kind})
        part.set_content_disposition("form-data", name=field, filename=name)

    def _texts(self, templates: Mapping[str, str]) -> dict[str, str]:
        return {name: self._text(template) for name, template in templates.items()}

    def _text(self, template: Any) -> str:
        return encodable(as_text(fill(template, self.values)))

    def _plain(self, name: str) -> str:
        text = as_text(self.values[name])
        if not (text.isprintable() and text.strip(". ")):
            raise EndpointError(f"The service gave a {name} that no path or header can hold")
        return text
