"""From what a user calls a model to its `Predictor`. Only a trained one brings torch with it."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qam.corpus.schemes import default_scheme, scheme_for
from qam.errors import QamError
from qam.files.atomic import write_json
from qam.labels import Scheme
from qam.models.base.predictor import Predictor
from qam.models.llm.examples import choose_examples
from qam.models.llm.predictor import LanguagePredictor
from qam.models.llm.settings import LanguageModel, Model, language_model
from qam.version import __version__

log = logging.getLogger(__name__)

ACCOUNT_FILE = "llm.json"


def open_predictor(
    model: Model | None, *, scheme: Scheme | None = None, backbone: str | None = None, device: str | None = None
) -> Predictor:
    """A language model gives the types of `scheme`, or else those of its examples."""
    if not isinstance(model := language_model(model) or model, LanguageModel):
        from qam.models.base.loading import load_predictor, open_run

        return load_predictor(open_run(model, backbone=backbone, device=device))
    if backbone:
        raise QamError("A language model has no backbone. Leave out --backbone.")
    scheme = scheme or (scheme_for(model.examples) if model.examples else default_scheme())
    return LanguagePredictor(model, scheme, choose_examples(model.examples) if model.examples else ())


def report_account(account: Mapping[str, Any] | None, path: Path | None = None) -> None:
    """Say what a language model has cost and how often it failed, and keep that with its prompts."""
    if not account or not account["requests"] + account["cached"]:
        return
    log.info(
        "%(model)s: %(requests)d request(s), with %(tokens_in)d tokens in and %(tokens_out)d out; %(cached)d answer(s) "
        "from the cache.",
        account,
    )
    if failures := account["failures"]:
        log.warning("Answers that could not be used: %s.", ", ".join(f"{n} {kind}" for kind, n in failures.items()))
    if path:
        write_json(path, {"format_version": 1, "qam_version": __version__, **account})
        log.info("For your paper, %s has the model's name, the dates and the prompt.", path)
