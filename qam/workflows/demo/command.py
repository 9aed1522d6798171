"""`qam demo`: from raw texts to a corpus and a model, or the paper's path from IAM to QuadTAG."""

import time
from pathlib import Path
from typing import Any

from qam.errors import QamError
from qam.files.text import PathLike
from qam.resources import resource
from qam.workflows.demo import from_iam as demo_iam, from_texts as demo_texts

_MARKER = ".qam-demo"


def run_demo(
    data: PathLike | None = None, output: PathLike | None = None, *, quadtag: bool = False, device: str | None = None
) -> dict[str, Any]:
    """Annotate the sample's texts with scripts, adapt the small extractor, and score it. Called again, it resumes.

    `quadtag` walks the paper's path instead: from IAM's format, through Label Studio, to QuadTAG. So does `data`, on a
    folder that `qam data fetch` wrote.

    >>> result = qam.run_demo(output="demo")  # doctest: +SKIP
    >>> kappa = result["agreement"]["cohen_kappa"]["value"]  # doctest: +SKIP
    """
    started = time.monotonic()
    story = "real" if data else "sample" if quadtag else "texts"
    source, folder = Path(data) if data else resource("sample"), Path(output or Path("qam-demo", story))
    for needed in (source / "iam" / "CEPE" / "dev.txt", source / "qam" / "dev.json", source / "qam" / "test.json"):
        if not needed.is_file():
            raise QamError(f"{needed} is missing. Get the data with `qam data fetch -o {source}`.")
    if device:  # Refused now, rather than after the annotation.
        from qam.models.base.hardware import choose_device

        choose_device(device)
    if not (folder / _MARKER).exists() and (folder.is_file() or any(folder.glob("*"))):
        raise QamError(f"{folder} already exists and is not the demo's. Choose another folder with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    if story == "texts":
        result = demo_texts.walk(folder, device)
    else:
        result = demo_iam.walk(source, folder, is_real=bool(data), device=device)
    return {"real_data": bool(data), **result, "seconds": time.monotonic() - started}
