"""The judging page. The server draws each page, and a form posts the verdict, so a new page means a saved one."""

import re
import secrets
import threading
import time
from typing import Any

import flask
import waitress

import testbed
from testbed_judging.desk import Desk
from testbed_judging.pool import Pair
from testbed_judging.rounds import Rounds
from testbed_judging.texts import Texts

_HELD_SECONDS = 900
_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; form-action 'self'; frame-ancestors 'none'"
_WORD = re.compile(r"(\w+)")
_NAMES = {
    1: ["Not relevant", "Relevant"],
    2: ["Not relevant", "Partly relevant", "Relevant"],
    3: ["Not relevant", "Related", "Relevant", "Perfect"],
}


def marked(text: str, query: str) -> list[tuple[str, bool]]:
    """Cut a text into pieces, and say of each whether it is a form of one of the query's words."""
    tokenizer, pieces = testbed.Tokenizer.of("english"), _WORD.split(text)
    terms = set(tokenizer.tokenize(query))
    hits = {word for word in set(pieces[1::2]) if terms.intersection(tokenizer.tokenize(word))}
    return [(piece, piece in hits) for piece in pieces]


class _Room:
    """The assessors at work. Each holds one pair, which no other gets for a quarter of an hour."""

    def __init__(self, desk: Desk, texts: Texts, stretch: int) -> None:
        self.desk, self.texts, self.lock, self.rounds = desk, texts, threading.Lock(), Rounds(desk, stretch)
        self.last_topic: dict[str, str] = {}
        self.held: dict[str, tuple[Pair, str, float]] = {}

    def show(self) -> str:
        if not (assessor := _assessor()):
            return flask.render_template("judge.html")
        with self.lock:
            pair, note, _ = self.held.get(assessor) or self._take(assessor)
            judged, size = self.desk.pool.progress()
            own = self.desk.said_by(assessor)
            top = self.desk.pool.top_grade
            page = {"assessor": assessor, "judged": judged, "size": size, "own": own, "left": self.rounds.left()}
            if pair:
                query = self.texts.query(pair[0])
                page |= {"pair": pair, "note": note, "query": query, "guidance": self.texts.guidance(pair[0])}
                page |= {"pieces": marked(self.texts.document(pair[1]), query)}
                page |= {"is_new": pair[0] != self.last_topic.get(assessor)}
            return flask.render_template("judge.html", grades=_NAMES.get(top, [""] * (top + 1)), **page)

    def act(self) -> Any:
        form, assessor = flask.request.form, _assessor()
        pair, action = (form.get("topic", ""), form.get("doc", "")), form.get("action")
        grades = {str(grade): grade for grade in range(self.desk.pool.top_grade + 1)} | {"skip": None}
        if not assessor or not (action == "undo" or (action in grades and self.desk.pool.has(*pair))):
            flask.abort(400, "That is no verdict on a pair of this pool, so nothing was saved.")
        with self.lock:
            if action in grades:
                self.desk.say(assessor, [(pair, grades[action], form.get("note", "").strip())])
                self.held = {name: held for name, held in self.held.items() if held[0] != pair}
                self.last_topic[assessor] = pair[0]
            elif last := self.desk.undo(assessor):
                self.held[assessor] = (last.topic, last.doc), last.note, time.monotonic()
        return flask.redirect(flask.url_for("show", assessor=assessor), 303)

    def _take(self, assessor: str) -> tuple[Pair | None, str, float]:
        now = time.monotonic()
        held = {pair for pair, _, since in self.held.values() if now - since < _HELD_SECONDS}
        if pair := self.rounds.after(self.last_topic.get(assessor), held):
            self.held[assessor] = pair, "", now
        return self.held.get(assessor, (None, "", now))


def _assessor() -> str:
    return " ".join(flask.request.args.get("assessor", "").split())[:80]


def application(desk: Desk, texts: Texts, token: str, stretch: int) -> flask.Flask:
    """Return the site, all of which lies under `/TOKEN/`."""
    app, room = flask.Flask(__name__, static_url_path=f"/{token}/static"), _Room(desk, texts, stretch)
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=1 << 18)
    app.get(f"/{token}/")(room.show)
    app.post(f"/{token}/")(room.act)

    @app.errorhandler(404)
    def without_token(_: Exception) -> tuple[str, int]:
        return "Open the whole address that testbed judge printed. It is new at each start.", 403

    @app.errorhandler(OSError)
    def unsaved(error: OSError) -> tuple[str, int]:
        return flask.render_template_string("Nothing was saved: {{ why }}. Mend that, and reload.", why=error), 500

    @app.after_request
    def guarded(response: flask.Response) -> flask.Response:
        response.headers.update({"Content-Security-Policy": _POLICY, "Referrer-Policy": "no-referrer"})
        response.cache_control.no_store = True
        return response

    return app


def serve(desk: Desk, texts: Texts, port: int, stretch: int) -> None:
    """Print the address, and serve until interrupted."""
    token = secrets.token_urlsafe(16)
    desk.path.touch()  # so that a place that cannot be written is known at once
    try:
        server = waitress.create_server(application(desk, texts, token, stretch), host="127.0.0.1", port=port)
    except OSError as error:
        raise testbed.Error(f"port {port} cannot be used: {error.strerror}. Give another with --port.") from None
    print(f"http://127.0.0.1:{server.effective_port}/{token}/", flush=True)
    server.run()
