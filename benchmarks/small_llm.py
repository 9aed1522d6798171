"""A small language model behind llama.cpp's server, and its score on a few passages of QAM dev.

    python -m benchmarks.small_llm DATA [--model NAME] [--passages N]

It needs llama-server on PATH, and the package gguf. The model is of Llama's design, with SmolLM's tokenizer.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import click
import gguf
import httpx
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import qam
from benchmarks.whole_articles import whole_articles

SMALLEST = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SENTENCES = 10


def _write_gguf(model: str, path: Path) -> None:
    config, tokenizer, settings = (
        json.loads(Path(hf_hub_download(model, f"{name}.json")).read_bytes())
        for name in ("config", "tokenizer", "tokenizer_config")
    )
    writer, layers = gguf.GGUFWriter(path, "llama"), config["num_hidden_layers"]
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer.add_block_count(layers)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if its in special else gguf.TokenType.NORMAL for its in tokens])
    writer.add_token_merges([its if isinstance(its, str) else " ".join(its) for its in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(settings["chat_template"])

    names, in_int8 = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers), gguf.GGMLQuantizationType.Q8_0
    for name, stored in load_file(hf_hub_download(model, "model.safetensors")).items():
        weight, own_name = stored.float().numpy(), str(names.get_name(name, try_suffixes=(".weight",)))
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, and transformers halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
        if weight.ndim == 1:
            writer.add_tensor(own_name, weight)
        else:
            writer.add_tensor(own_name, gguf.quants.quantize(weight, in_int8), raw_dtype=in_int8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(model: str, folder: Path, context: int, threads: int) -> Iterator[str]:
    """Yield the address of a server on loopback."""
    if not shutil.which("llama-server"):
        raise RuntimeError("llama-server is not on PATH. Install llama.cpp, for example from conda-forge.")
    _write_gguf(model, folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = {"model": folder / "model.gguf", "host": "127.0.0.1", "port": port, "ctx-size": context}
    options |= {"threads": threads, "parallel": 1, "alias": model, "n-predict": 400}
    # A build for any x86 processor converts 16-bit floats in software, which is most of its time on a long prompt.
    options |= {"flash-attn": "off", "cache-type-k": "f32", "cache-type-v": "f32"}
    command = ["llama-server", *(part for name, value in options.items() for part in (f"--{name}", str(value)))]
    with (folder / "server.log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            else:
                raise RuntimeError((folder / "server.log").read_text())
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _passages(data: Path) -> Iterator[qam.Document]:
    """Of each article, a few sentences around its first claim with evidence."""
    for article in whole_articles(data, "dev"):
        start = max(0, min(label.claim for label in article.labels) - 3) if article.labels else 0
        yield article.only(range(start, min(start + _SENTENCES, len(article.sentences))))


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.option("--model", default=SMALLEST, show_default=True)
@click.option("--passages", default=5, show_default=True)
@click.option("--threads", default=2, show_default=True)
def main(data: Path, model: str, passages: int, threads: int) -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(model, Path(scratch), 8192, threads) as url:
        gold, found = Path(scratch, "gold.jsonl"), Path(scratch, "found.jsonl")
        qam.write_documents(gold, islice(_passages(data), passages))
        started = time.monotonic()
        documents = qam.predict(gold, found, model=qam.LanguageModel(model, url, parallel=1))
        account = json.loads(Path(f"{found}.llm.json").read_text())
        click.echo(
            f"{account['requests']} requests in {time.monotonic() - started:.0f} s; failed: {account['failures']}"
        )
        click.echo(f"Not read: {sum(isinstance(its, qam.Document) and not its.argument for its in documents)}")
        scores = qam.evaluate(gold, found)["document"]
        for view in ("claim", "claim_stance", "quadruplet"):
            click.echo(f"{view}: {scores[view]}")


if __name__ == "__main__":
    main()
