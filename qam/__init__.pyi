# The public API. `__all__` is made from this list.
from .annotation.adjudication import refer as refer, rule as rule
from .annotation.finishing import finalize as finalize
from .annotation.status import campaign_status as campaign_status, item_history as item_history
from .annotation.studio.links import links as links
from .annotation.team import reassign as reassign, redo as redo
from .corpus.document_files import write_documents as write_documents
from .corpus.iam.build import build_from_iam as build_from_iam
from .corpus.iam.fetch import fetch_data as fetch_data
from .corpus.resplit import split_corpus as split_corpus
from .corpus.splits import read_documents as read_documents
from .corpus.stats import corpus_stats as corpus_stats
from .corpus.validate import validate_corpus as validate_corpus
from .corpus.window_files import read_split as read_split, write_split as write_split
from .errors import QamError as QamError
from .exchange.export import export as export
from .importing.command import import_documents as import_documents
from .models.extract import Extractor as Extractor
from .models.llm.settings import LanguageModel as LanguageModel
from .models.predict import estimate_prediction as estimate_prediction, predict as predict
from .models.train import train as train
from .paper.checking import write_tables as write_tables
from .paper.leaderboard import leaderboard as leaderboard
from .paper.running import run_experiments as run_experiments
from .publishing.releasing import release as release
from .publishing.restoring import restore as restore
from .reports.extraction.page import write_extraction_page as write_extraction_page
from .schema import (
    Argument as Argument,
    Document as Document,
    Extraction as Extraction,
    Quadruplet as Quadruplet,
    ScoredClaim as ScoredClaim,
    ScoredQuadruplet as ScoredQuadruplet,
    Sentence as Sentence,
    Side as Side,
    Stance as Stance,
    Window as Window,
    to_pandas as to_pandas,
)
from .version import __version__ as __version__
from .workflows.agreement.command import agreement as agreement
from .workflows.agreement.ratings import read_ratings as read_ratings
from .workflows.audit import audit as audit
from .workflows.campaign.exchange import pull as pull, push as push
from .workflows.campaign.models import annotate_with_model as annotate_with_model
from .workflows.campaign.planning import grow_campaign as grow_campaign, init_campaign as init_campaign
from .workflows.campaign.serving import serve as serve
from .workflows.demo.command import run_demo as run_demo
from .workflows.scoring import compare as compare, evaluate as evaluate
from .workflows.study.command import draw_sample as draw_sample, study as study
from .workflows.study.extraction import extract_documents as extract_documents
from .workflows.tsne import plot_tsne as plot_tsne
