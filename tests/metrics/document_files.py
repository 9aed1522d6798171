import json


def document(name="a", claims=((0, "Support"),), links=((0, 1, "Case"),), *, topic="A topic", sentences=4, **metadata):
    """A document in file form. `sentences` is a count or the texts, and a claim or a link may end with a score."""
    texts = [f"Sentence {n} of {name}." for n in range(sentences)] if isinstance(sentences, int) else sentences
    starts = [sum(len(text) + 1 for text in texts[:n]) for n in range(len(texts))]
    return {
        "format_version": 1,
        "id": name,
        "topic": topic,
        "text": " ".join(texts),
        "metadata": metadata,
        "sentences": [
            {"start": start, "end": start + len(text), "paragraph": n // 2}
            for n, (start, text) in enumerate(zip(starts, texts, strict=True))
        ],
        "claims": claims
        if claims is None
        else [dict(zip(("sentence", "stance", "score"), c, strict=False)) for c in claims],
        "links": [dict(zip(("claim", "evidence", "type", "score"), link, strict=False)) for link in links],
    }


def unannotated(name, **options):
    return document(name, None, (), **options)


def write_lines(path, documents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in documents))
    return path
