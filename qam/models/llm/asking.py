"""Get many tasks answered: from the cache, or side by side from the server, in parts where need be."""

import json
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from qam.errors import ModelUnavailable
from qam.models.llm import cache
from qam.models.llm.prompts import Task
from qam.models.llm.server import Failure, Request, Server
from qam.models.llm.settings import LanguageModel
from qam.progress import progress
from qam.schema import Document

# After so many in a row, it is the server that fails, and not a text.
_MOST_MISSING = 3
_CHARACTERS_IN_A_TOKEN = 4


class Outcome(NamedTuple):
    """What was parsed from the answer to each part of a task, or why one part has none."""

    answers: Sequence[Any] = ()
    failure: Failure | None = None


def _parsed(task: Task, content: str) -> Any:
    """Where a server does not enforce the schema, a model may put its thoughts or a code fence around the JSON."""
    after_thoughts = content.rpartition("</think>")[2]
    try:
        answer = json.loads(after_thoughts[after_thoughts.index("{") : after_thoughts.rindex("}") + 1])
        task.parsed(answer)
    except (ValueError, TypeError, LookupError, RecursionError):
        return None
    return answer


def _without_folders(name: str) -> str:
    """A local server may call a model by the path of its file. Windows' rules know both kinds of slash."""
    return path.name if (path := PureWindowsPath(name)).root else name


class Asker:
    def __init__(self, model: LanguageModel, examples: Sequence[Document]) -> None:
        self._model, self._examples, self.server = model, examples, Server(model)
        self._lock, self._stop = threading.Lock(), threading.Event()
        self._missing_in_a_row = 0
        self._counts, self._failures = Counter[str](), Counter[str]()
        self._dates: set[str] = set()
        self._served_as: set[str] = set()
        self._temperatures: set[float | None] = set()
        self._prompts: dict[str, list[dict[str, str]]] = {}

    def _key(self, request: Request) -> str:
        return cache.key_of(self.server.address, self._model.name, request)

    def estimate(self, tasks: Sequence[Task]) -> dict[str, int]:
        """It sends nothing."""
        requests = {self._key(request): request for request in (task.request(self._examples) for task in tasks)}
        new = [request for key, request in requests.items() if not cache.recall(key)]
        characters = sum(len(message["content"]) for request in new for message in request["messages"])
        return {
            "requests": len(new),
            "tokens": characters // _CHARACTERS_IN_A_TOKEN,
            "cached": len(requests) - len(new),
        }

    def ask(self, tasks: Sequence[Task]) -> list[Outcome]:
        """A task that recurs, as with a form letter, is asked once."""
        self.server.require_address()
        self._stop.clear()
        keys = [self._key(task.request(self._examples)) for task in tasks]
        distinct, outcomes = dict(zip(keys, tasks, strict=True)), {}
        with ThreadPoolExecutor(self._model.parallel) as pool, progress("Requests", len(distinct)) as advance:
            try:
                for key, outcome in zip(distinct, pool.map(self._unless_stopped, distinct.values()), strict=True):
                    outcomes[key] = outcome
                    advance()
            finally:
                self._stop.set()
        return [outcomes[key] for key in keys]

    def _unless_stopped(self, task: Task) -> Outcome:
        try:
            return Outcome(failure=Failure.MISSING) if self._stop.is_set() else self._outcome(task, may_cut=True)
        except ModelUnavailable:
            self._stop.set()
            raise

    def _outcome(self, task: Task, *, may_cut: bool) -> Outcome:
        """Failures are not kept, so the next run asks again. A cut-off answer gets one more try, in two parts."""
        request = task.request(self._examples)
        key = self._key(request)
        entry = cache.recall(key)
        with self._lock:
            self._counts["cached"] += bool(entry and "answer" in entry)
        entry = entry or self._sent(task, request, key)
        if "answer" in entry:
            self._note(task, entry)
            return Outcome([task.parsed(entry["answer"])])
        failure, parts = Failure(entry["failure"]), task.parts()
        if failure == Failure.TOO_LONG and not parts:
            return self._hopeless(request)
        if not (parts and (failure == Failure.TOO_LONG or (failure == Failure.CUT_OFF and may_cut))):
            return Outcome(failure=failure)
        answers: list[Any] = []
        for part in parts:
            if (outcome := self._outcome(part, may_cut=may_cut and failure != Failure.CUT_OFF)).failure:
                return outcome
            answers += outcome.answers
        # Only now, since a server that is too small for any part may be given more room.
        cache.keep(key, entry)
        return Outcome(answers)

    def _hopeless(self, request: Request) -> Outcome:
        """One sentence is too long, which is the fault of that sentence or of the prompt."""
        *prompt, text = (len(message["content"]) for message in request["messages"])
        if text > sum(prompt) / 4:
            return Outcome(failure=Failure.TOO_LONG)
        raise ModelUnavailable(
            f"The prompt alone, of about {sum(prompt) // _CHARACTERS_IN_A_TOKEN:,} tokens, fills the context of "
            f"{self._model}. Give the server a longer context, or the model shorter guidelines and no examples."
        )

    def _sent(self, task: Task, request: Request, key: str) -> dict[str, Any]:
        reply = self.server.ask(request)
        answer = None if reply.failure else _parsed(task, reply.content)
        failure = reply.failure or (Failure.MALFORMED if answer is None else None)
        with self._lock:
            self._counts.update(requests=1, tokens_in=reply.tokens_in, tokens_out=reply.tokens_out)
            self._failures.update([failure.value] if failure else [])
            self._missing_in_a_row = self._missing_in_a_row + 1 if failure == Failure.MISSING else 0
            if self._missing_in_a_row >= _MOST_MISSING:
                raise ModelUnavailable(
                    f"The server at {self.server.address} keeps failing or timing out. The answers so far are kept: "
                    "run the command again once it is well, perhaps with a lower --llm-parallel."
                )
        if failure:
            return {"failure": failure.value}
        date = datetime.now(UTC).date().isoformat()
        entry = {"answer": answer, "model": reply.model, "date": date, "temperature": self.server.temperature}
        cache.keep(key, entry)
        return entry

    def _note(self, task: Task, entry: dict[str, Any]) -> None:
        with self._lock:
            self._dates.add(entry["date"])
            self._served_as.add(_without_folders(entry["model"] or self._model.name))
            self._temperatures.add(entry["temperature"])
            if (instructions := task.instructions()) not in self._prompts:
                self._prompts[instructions] = task.prompt(self._examples)

    def account(self) -> dict[str, Any]:
        """The dates are those on which the answers were given, also where they came from the cache."""
        return {
            "model": self._model.name,
            "served_as": sorted(self._served_as),
            "dates": sorted(self._dates),
            "temperature": None if None in self._temperatures else 0,
            **{name: self._counts[name] for name in ("requests", "cached", "tokens_in", "tokens_out")},
            "failures": dict(self._failures),
            "prompts": list(self._prompts.values()),
        }
