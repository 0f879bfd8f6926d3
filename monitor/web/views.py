"""Turns requests into pages and documents."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import msgspec
from flask import Response, request
from markupsafe import Markup
from werkzeug.exceptions import BadRequest, HTTPException, NotFound, ServiceUnavailable
from werkzeug.utils import secure_filename

from monitor.alerts.runbooks import runbooks_html
from monitor.config.settings import Settings
from monitor.errors import MonitorError
from monitor.instants import rfc3339
from monitor.snapshot.structure import FlagKind, Status
from monitor.state.store import State
from monitor.web import documents
from monitor.web.content.flags import Listing, csv_pieces
from monitor.web.content.health import Verdict
from monitor.web.content.live import Live
from monitor.web.content.model import Dossier, Standing
from monitor.web.drawing.html import POLICY, render


class FlagQuery(msgspec.Struct, frozen=True):
    q: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    kind: FlagKind | None = None
    page: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 1
    per_page: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 50
    format: Literal["json", "csv"] = "json"

    @classmethod
    def of_request(cls) -> "FlagQuery":
        given = {key: text.strip() for key, text in request.args.items() if text.strip()}
        try:
            return msgspec.convert(given, cls, strict=False)
        except msgspec.ValidationError as error:
            raise BadRequest(str(error).replace("$.", "")) from None

    @property
    def offset(self) -> int:
        return (self.page - 1) * self.per_page


@dataclass(frozen=True)
class Views:
    settings: Settings
    statuses: Mapping[str, Status]
    state: State

    def overview(self) -> Response:
        return _page("overview.html", standings=self._standings())

    def model(self, name: str) -> Response:
        return _page("model.html", dossier=self._dossier(name))

    def flags(self, name: str) -> Response:
        query = FlagQuery.of_request()
        standing, listing, acknowledged = self._live(name).flags(name)
        found = _ready(listing).search(query.q)
        return _page(
            "flags.html", standing=standing, found=found, query=query, acknowledged=acknowledged
        )

    def runbooks(self) -> Response:
        return _page("runbooks.html", runbooks=Markup(runbooks_html()))

    def api_models(self) -> Response:
        return _json([documents.standing_document(each) for each in self._standings()])

    def api_model(self, name: str) -> Response:
        return _json(documents.dossier_document(self._dossier(name)))

    def api_flags(self, name: str) -> Response:
        query = FlagQuery.of_request()
        standing, listing, acknowledged = self._live(name).flags(name)
        found = _ready(listing).only(query.kind).search(query.q)
        if query.format == "csv":
            file = secure_filename(f"{name}-{query.kind or 'flags'}.csv")
            saved_as = {"Content-Disposition": f'attachment; filename="{file}"'}
            return Response(csv_pieces(found), mimetype="text/csv", headers=saved_as)
        flags = documents.flag_documents(found.page(query.offset, query.per_page), acknowledged)
        return _json(
            {
                "at": rfc3339(found.head.at),
                "counts": standing.status.snapshot and standing.status.snapshot.flags,
                "matches": found.size,
                "page": query.page,
                "per_page": query.per_page,
                "flags": flags,
            }
        )

    def refusal(self, error: HTTPException | MonitorError) -> Response:
        if isinstance(error, MonitorError):
            error = ServiceUnavailable(str(error))
        is_api = request.path.startswith("/api/")
        answer = _json({"error": error.description}) if is_api else _page("error.html", error=error)
        answer.status_code = error.code or 500
        answer.headers.extend(each for each in error.get_headers() if each[0] != "Content-Type")
        return answer

    def _live(self, name: str | None = None) -> Live:
        if name is not None and name not in self.settings.models:
            raise NotFound(f"No model is called {name!r}.")
        return Live(self.settings, self.statuses, self.state)

    def _standings(self) -> list[Standing]:
        gravity = get_args(Verdict).index
        return sorted(self._live().overview(), key=lambda each: gravity(each.health.verdict))

    def _dossier(self, name: str) -> Dossier:
        live, window = self._live(name), request.args.get("window") or None
        windows = [str(length) for length in self.settings.model(name).windows]
        if window not in (None, *windows):
            raise BadRequest(f"There is no window {window!r}; choose from {', '.join(windows)}.")
        return live.dossier(name, window)


def _ready(listing: Listing | None) -> Listing:
    if listing is None:
        raise ServiceUnavailable("There are no flags to list until the source has been read.")
    return listing


def _page(template: str, **values: Any) -> Response:
    """Links are relative, so that the pages also work under a proxy's prefix."""
    path = request.environ.get("REQUEST_URI", request.path).partition("?")[0]
    html = render(template, root="../" * (path.count("/") - 1) or "./", **values)
    return Response(html, headers={"Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'"})


def _json(document: object) -> Response:
    return Response(msgspec.json.encode(document), mimetype="application/json")
