"""A study that needs no download: a stand-in gives the sides by key words, and texts are as close as their words."""

import zlib
from unittest.mock import patch

import numpy as np

import qam
from tests.helpers import write_csv
from tests.language_server import serving

TOPIC = "Should we ban cars?"


def by_words(backbone=None, device=None):
    def encode(texts):
        vectors = np.full((len(texts), 512), 1e-3, dtype=np.float32)
        for row, text in enumerate(texts):
            for word in filter(str.isalpha, text.lower().replace(".", " ").split()):
                vectors[row, zlib.crc32(word.encode()) % 512] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return encode


def without_the_encoder():
    return patch("qam.models.points.encoder.PointEncoder", by_words)


def extracted(folder, rows, **options):
    """`rows` have a text, and perhaps an id, a topic and other columns. Returns the study's folder."""
    write_csv(folder / "comments.csv", [{"topic": TOPIC} | row for row in rows])
    with serving() as mock, patch("qam.models.llm.cache.user_cache_path", lambda name: folder / "cache"):
        model = qam.LanguageModel("mock", mock.url)
        qam.extract_documents(folder / "comments.csv", folder / "found", topic_column="topic", model=model, **options)
    return folder / "found"
