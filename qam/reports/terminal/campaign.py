"""A campaign's status and an item's history as plain text."""

from qam.metrics.agreement.ratings import round_title
from qam.progress import duration
from qam.reports.terminal.tables import Report, table

_LISTED = 5


def _questions_lines(status: Report) -> list[str]:
    counts = ("pages", "items", "agreed", "adjudicated", "disputed", "waiting")
    lines = [table(("question", *counts), ((name, *map(its.get, counts)) for name, its in status["questions"].items()))]
    if suspended := status["suspended_claims"]:
        lines.append(
            f"{suspended} claim(s) are withdrawn or in dispute again. Their evidence is kept, and does not count."
        )
    if two_types := status["two_types"]:
        lines.append(f"{len(two_types)} sentence(s) serve several claims, with two types. The corpus keeps both:")
        for entry in two_types[:_LISTED]:
            types = ", ".join(f"{label} in {item}" for item, label in entry["types"].items())
            lines.append(f"  {entry['document']}, sentence {entry['sentence']}: {types}")
    return lines


def _time_left(person: Report) -> str:
    minutes = person["minutes_left"]
    return duration(60 * minutes) if minutes else ""


def _checks(person: Report) -> str:
    score = "{f1:.0%} on {pages}".format(**person["checks"]) if person["checks"] else ""
    return score if person["qualified"] or not person["active"] else f"qualifying {score}".strip()


def people_rows(status: Report) -> tuple[list[str], list[list[object]]]:
    rows: list[dict[str, object]] = [
        {
            "person": name,
            "role": person["role"] + ("" if person["active"] else " (redone)" if person["redone"] else " (left)"),
            "assigned": person["assigned"],
            "done": person["done"],
            "share": f"{person['done'] / person['assigned']:.0%}" if person["assigned"] else "",
            "pages done": f"{person['pages_done']} of {person['pages']}",
            "time left": _time_left(person),
            "checks": _checks(person),
            "upheld": "" if person["upheld"] is None else f"{person['upheld']:.0%}",
            "to redo": len(person["redo"]),
            "notes": len(person["notes"]),
            "project": person["project_id"] or "",
        }
        for name, person in status["people"].items()
    ]
    # Work in sheets has no times and no projects.
    columns = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    return columns, [[row[name] for name in columns] for row in rows]


def model_lines(status: Report) -> list[str]:
    return [
        f"The {its['role']} {name} has answered {its['pages_done']} of {its['pages']} pages"
        + ("." if its["upheld"] is None else f", and was upheld in {its['upheld']:.0%} of its disputes.")
        for name, its in status.get("models", {}).items()
    ]


def kappa_lines(status: Report) -> list[str]:
    layers, lines = status["layers"], []
    for key in next(iter(layers.values())):
        when = {"kappa": "so far", "pilot_kappa": "in the pilot"}.get(
            key, f"in {round_title(key.removesuffix('_kappa')).lower()}"
        )
        named = {
            (f"{layer} " if len(layers) > 1 else ""): its[key] for layer, its in layers.items() if its[key] is not None
        }
        if named:
            lines.append(f"Cohen's kappa {when}: {', '.join(f'{name}{kappa:.3f}' for name, kappa in named.items())}")
    if changed := status["changed_after_ruling"]:
        lines.append(f"{changed} answer(s) changed after a ruling. Kappa uses them as they were before it.")
    return lines


def status_text(status: Report) -> str:
    states = ", ".join(f"{status[state]} {state}" for state in ("agreed", "adjudicated", "disputed", "waiting"))
    lines = [f"{status['items']} items: {states}."]
    if "questions" in status:
        lines += ["", *_questions_lines(status)]
    lines += [*kappa_lines(status), "", table(*people_rows(status)), *model_lines(status)]
    if any(map(_time_left, status["people"].values())):
        lines.append("The time left is for the pages that are open now, at the pace that Label Studio has recorded.")
    for name, person in status["people"].items():
        for key, title in (("redo", "has to redo"), ("held_back", "has a good answer, but this was held back")):
            if entries := person[key]:
                lines += ["", f"{name} {title}:"]
                lines += [f"  {entry['item']} ({entry['place']}): {entry['problem']}" for entry in entries[:_LISTED]]
                lines += [f"  and {len(entries) - _LISTED} more; --json lists all."] if len(entries) > _LISTED else []
        if late := person["answered_after_reassignment"]:
            lines += ["", f"{name} answered {late} item(s) that had been reassigned. Those answers do not count."]
    return "\n".join([*lines, "", *(f"Next: {step}" for step in status["next"])])


def _origin(answer: Report) -> str:
    return str(answer["source"]) + (f", account {answer['account']}" if answer["account"] else "")


def history_text(item: Report) -> str:
    rows = (
        (a["person"], a["label"] or a["draft"], _origin(a), a["problem"], " ".join(a["note"].split()))
        for a in item["history"]
    )
    verdict = ", ".join(filter(None, (item["state"], item["label"])))
    return "\n".join(
        [
            f"{item['id']} (document {item['doc_id']}): {verdict}",
            *(f"Claim: {claim}" for claim in item["claims"]),
            f"{'Evidence' if 'evidence' in item else 'Sentence'}: {item['sentence']}",
            *([] if item["counts"] else ["Its claim is not settled as one now, so these answers do not count."]),
            f"Assigned to: {', '.join(item['annotators'])}",
            "",
            table(("person", "label", "from", "problem", "note"), rows) if item["history"] else "No answers yet.",
        ]
    )
