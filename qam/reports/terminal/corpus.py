"""What a corpus holds, as plain text."""

from qam.reports.terminal.tables import Report, table


def _stats_rows(split: Report) -> dict[str, int]:
    """An indented row is a part of the one above it."""
    rows = {"topics": split["topics"], "documents": split["documents"], "  not annotated": split["unannotated"]}
    rows |= {name: split[name] for name in ("paragraphs", "sentences", "claims")}
    rows |= {f"  {name} claims": count for name, count in split["stances"].items()}
    rows["  claims without a stance"] = split["claims_without_stance"]
    rows["  claims without evidence"] = split["claims_without_evidence"]
    rows["evidence"] = split["evidence"]
    rows |= {f"  {name} evidence": count for name, count in split["types"].items()}
    return rows | {"  evidence without a type": split["untyped"], "quadruplets": split["quadruplets"]}


def stats_text(stats: Report) -> str:
    columns = [_stats_rows(split) for split in stats.values()]
    names = sorted({name: None for column in columns for name in column}, key=lambda name: name == "quadruplets")
    rows = {name: [column.get(name, 0) for column in columns] for name in names}
    shown = ([name, *counts] for name, counts in rows.items() if any(counts) or not name.startswith(" "))
    return table(["", *stats], shown)


def split_text(manifest: Report) -> str:
    sizes = manifest["splits"]
    return table(("split", *next(iter(sizes.values()))), ((name, *size.values()) for name, size in sizes.items()))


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
