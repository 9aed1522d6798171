"""A campaign's status and an item's history as plain text."""

from qam.reports.terminal import Report, table

_LISTED = 5


def status_text(status: Report) -> str:
    states = ", ".join(f"{status[state]} {state}" for state in ("agreed", "adjudicated", "disputed", "waiting"))
    lines = [f"{status['items']} items: {states}."]
    for title, key in (("Cohen's kappa so far", "kappa"), ("Cohen's kappa in the pilot", "pilot_kappa")):
        if status[key] is not None:
            lines.append(f"{title}: {status[key]:.3f}")
    if changed := status["changed_after_ruling"]:
        lines.append(f"{changed} answer(s) changed after a ruling. Kappa uses them as they were before it.")
    rows = (
        (
            name,
            person["role"] + ("" if person["active"] else " (left)"),
            person["assigned"],
            person["done"],
            f"{person['done'] / person['assigned']:.0%}" if person["assigned"] else "",
            len(person["redo"]),
            len(person["notes"]),
            person["project_id"] or "",
        )
        for name, person in status["people"].items()
    )
    lines += ["", table(("person", "role", "assigned", "done", "share", "to redo", "notes", "project"), rows)]
    for name, person in status["people"].items():
        for key, title in (("redo", "has to redo"), ("held_back", "has a good answer, but this was held back")):
            if entries := person[key]:
                lines += ["", f"{name} {title}:"]
                lines += [f"  {entry['item']} ({entry['place']}): {entry['problem']}" for entry in entries[:_LISTED]]
                lines += [f"  and {len(entries) - _LISTED} more; --json lists all."] if len(entries) > _LISTED else []
        if late := person["answered_after_reassignment"]:
            lines += ["", f"{name} answered {late} item(s) that had been reassigned. Those answers do not count."]
    return "\n".join(lines)


def history_text(item: Report) -> str:
    rows = (
        (a["person"], a["label"] or "", a["source"], a["problem"], " ".join(a["note"].split())) for a in item["history"]
    )
    return "\n".join(
        [
            f"{item['id']} (article {item['doc_id']}): {item['state']}{(item['label'] and ', ' + item['label']) or ''}",
            *(f"Claim: {claim}" for claim in item["claims"]),
            f"Evidence: {item['evidence']}",
            f"Assigned to: {', '.join(item['annotators'])}",
            "",
            table(("person", "label", "from", "problem", "note"), rows) if item["history"] else "No answers yet.",
        ]
    )
