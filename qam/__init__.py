"""Argument quadruplet extraction: build a corpus, annotate it, and train on it.

The names in `__all__` are the public API. Each is imported on first use, so `import qam` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qam.version import __version__

if TYPE_CHECKING:
    from qam.annotation.adjudication import finalize, refer, rule
    from qam.annotation.exchange import pull, push
    from qam.annotation.planning import grow_campaign, init_campaign, reassign
    from qam.annotation.status import campaign_status, item_history
    from qam.annotation.studio.server import serve
    from qam.corpus.build import build_from_iam
    from qam.corpus.export import export
    from qam.corpus.fetch import fetch_data
    from qam.corpus.resplit import split_corpus
    from qam.corpus.splits import read_split, write_split
    from qam.corpus.stats import corpus_stats
    from qam.corpus.validate import validate_corpus
    from qam.errors import QamError
    from qam.metrics.evaluate import compare, evaluate
    from qam.models.extraction import Extractor
    from qam.models.prediction import predict
    from qam.models.training import train
    from qam.reports.extraction_page import write_extraction_page
    from qam.schema import Extraction, Quadruplet, ScoredQuadruplet, Sentence, Stance, Window
    from qam.workflows.agreement import agreement
    from qam.workflows.demo import run_demo
    from qam.workflows.experiments.running import run_experiments
    from qam.workflows.experiments.tables import write_tables
    from qam.workflows.study import extract_documents
    from qam.workflows.tsne import plot_tsne

__all__ = [
    "Extraction",
    "Extractor",
    "QamError",
    "Quadruplet",
    "ScoredQuadruplet",
    "Sentence",
    "Stance",
    "Window",
    "__version__",
    "agreement",
    "build_from_iam",
    "campaign_status",
    "compare",
    "corpus_stats",
    "evaluate",
    "export",
    "extract_documents",
    "fetch_data",
    "finalize",
    "grow_campaign",
    "init_campaign",
    "item_history",
    "plot_tsne",
    "predict",
    "pull",
    "push",
    "read_split",
    "reassign",
    "refer",
    "rule",
    "run_demo",
    "run_experiments",
    "serve",
    "split_corpus",
    "train",
    "validate_corpus",
    "write_extraction_page",
    "write_split",
    "write_tables",
]

_HOMES = {
    "annotation.adjudication": ("finalize", "refer", "rule"),
    "annotation.exchange": ("pull", "push"),
    "annotation.planning": ("grow_campaign", "init_campaign", "reassign"),
    "annotation.status": ("campaign_status", "item_history"),
    "annotation.studio.server": ("serve",),
    "corpus.build": ("build_from_iam",),
    "corpus.export": ("export",),
    "corpus.fetch": ("fetch_data",),
    "corpus.resplit": ("split_corpus",),
    "corpus.splits": ("read_split", "write_split"),
    "corpus.stats": ("corpus_stats",),
    "corpus.validate": ("validate_corpus",),
    "errors": ("QamError",),
    "metrics.evaluate": ("compare", "evaluate"),
    "models.extraction": ("Extractor",),
    "models.prediction": ("predict",),
    "models.training": ("train",),
    "reports.extraction_page": ("write_extraction_page",),
    "schema": ("Extraction", "Quadruplet", "ScoredQuadruplet", "Sentence", "Stance", "Window"),
    "workflows.agreement": ("agreement",),
    "workflows.demo": ("run_demo",),
    "workflows.experiments.running": ("run_experiments",),
    "workflows.experiments.tables": ("write_tables",),
    "workflows.study": ("extract_documents",),
    "workflows.tsne": ("plot_tsne",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"qam.{module}"), name)
    raise AttributeError(f"module 'qam' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
