"""What a corpus holds, as plain text."""

from qam.reports.terminal import Report, table


def stats_text(stats: Report) -> str:
    counts = ("topics", "documents", "paragraphs", "claims", "evidence", "quadruplets")
    rows = [[name, *(split[name] for split in stats.values())] for name in counts]
    for name in dict.fromkeys(name for split in stats.values() for name in split["types"]):
        rows.append([f"  {name} evidence", *(split["types"].get(name, 0) for split in stats.values())])
    if any(split["untyped"] for split in stats.values()):
        rows.append(["  evidence without a type", *(split["untyped"] for split in stats.values())])
    return table(["", *stats], rows)


def build_text(manifest: Report) -> str:
    rows = (
        (
            name,
            split["blocks"],
            len(split["dropped_blocks"]),
            split["windows"],
            split["labels"],
            split["untyped_labels"],
        )
        for name, split in manifest["splits"].items()
    )
    return table(("split", "blocks", "dropped", "windows", "labels", "untyped"), rows)
