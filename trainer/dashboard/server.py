"""The dashboard's two pages, and the server behind them."""

import logging
import socket
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, render_template, request
from waitress.server import create_server

from streetnose.edge.linux.names import spelled, title_of
from streetnose.protocol.errors import StreetnoseError
from streetnose.trainer.dashboard.charts import chart, sparkline
from streetnose.trainer.dashboard.series import SPANS, node_series
from streetnose.trainer.fleet.hosts import is_loopback
from streetnose.trainer.report.fleet import fleet_notes, headline, percent
from streetnose.trainer.report.words import amount
from streetnose.trainer.store.condition import span
from streetnose.trainer.store.database import Store, StoreError
from streetnose.trainer.store.intake import is_number
from streetnose.trainer.store.overview import overview

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve_dashboard(
    store: str | Path | None = None,
    *,
    host: str = "127.0.0.1",
    port: int = 8050,
    title: str = "Street air",
) -> None:
    """Serve until interrupted. Port 0 takes a free one."""
    with Store(store) as opened:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise StreetnoseError(
                f"cannot listen on {host}:{port}: {error.strerror}; see --host and --port"
            ) from None
        address, port = listener.getsockname()[:2]
        app = dashboard_app(opened, title, is_loopback(address))
        log.info("the dashboard is at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
        create_server(app, sockets=[listener], max_request_body_size=1).run()


def dashboard_app(store: Store, title: str, is_private: bool = True) -> Flask:
    app = Flask(__name__)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters |= {
        "amount": lambda own: amount(own) if is_number(own) else "-" if own is None else own,
        "gas": title_of,
        "percent": percent,
        "span": span,
        "spelled": spelled,
    }
    app.jinja_env.globals |= {"title": title, "sparkline": sparkline}

    @app.before_request
    def refuse_other_sites() -> None:
        # A web page elsewhere could point its own name at loopback, and read this one.
        if is_private and not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            abort(403, "Open this page as localhost, or start the dashboard with --host.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(StoreError)
    def store_is_away(error: StoreError) -> tuple[str, int]:
        log.warning("%s", error)
        return "The store does not answer.", 503

    @app.get("/")
    def fleet() -> str:
        summary = overview(store, time.time())
        return render_template(
            "fleet.html",
            summary=summary,
            headline=headline(summary),
            notes=fleet_notes(summary),
            gases=_gases(summary["nodes"]),
        )

    @app.get("/node")
    def node() -> str:
        name, chosen, now = (
            request.args.get("name", ""),
            request.args.get("span", "day"),
            time.time(),
        )
        summary = overview(store, now, name) if name.isprintable() else {"nodes": []}
        if not summary["nodes"] or chosen not in SPANS:
            abort(404, "There is no such node or span.")
        (own,) = summary["nodes"]
        series = node_series(store, name, now - SPANS[chosen], now)
        return render_template(
            "node.html",
            summary=summary,
            node=own,
            spans=SPANS,
            chosen=chosen,
            charts=[chart(one, now - SPANS[chosen], now) for one in series],
        )

    return app


def _gases(nodes: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """For each prediction: the scale that all nodes' lines share, and the present values."""
    gases: dict[str, dict[str, Any]] = {}
    for node in nodes:
        for slot in node["slots"]:
            gas = gases.setdefault(slot["name"], slot | {"peaks": [], "now": []})
            gas["peaks"].append(max(filter(None, slot["hourly"]), default=0))
            if node["is_reporting"] and slot["is_usable"] and is_number(slot["value"]):
                gas["now"].append((slot["value"], node["node"]))
    for gas in gases.values():
        gas["now"].sort()
        # One wild node must not flatten the others' lines.
        gas["top"] = max(sorted(gas["peaks"])[int(0.95 * len(gas["peaks"]))], 1e-9)
    return gases
