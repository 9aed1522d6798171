"""A profile: a TOML file that lists experiments, and the data that they run on."""

from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from qam.corpus.resplit import reduced_split, without_overlap
from qam.corpus.splits import Corpus, load_split, pooled
from qam.errors import QamError, check_format_version, suggest
from qam.files.settings import parse_settings, shipped_or_own
from qam.files.text import PathLike, read_toml
from qam.models.base.recipes import FREE_KEYS, Recipe, load_recipe
from qam.models.base.registry import QUADTAG, SYSTEMS
from qam.paper.records import SEARCH_PREFIX
from qam.resources import resource

FORMAT_VERSION = 1


class _Entry(BaseModel):
    name: str = Field(pattern=r"^\w[\w.-]*$")
    system: str
    seeds: list[int] = Field(default=[0], min_length=1)
    minutes: float = Field(default=30, gt=0)
    # Keys to change in the profile's recipe, or another recipe.
    recipe: dict[str, Any] | str = {}
    extra: list[str] = []
    # It trains on train and dev together, and its dev score comes from its own cross-validation.
    cross_validated: bool = False


class _GridFile(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    format_version: int = FORMAT_VERSION
    protocol: str = ""
    split: Literal["published", "reduced"] = "published"
    recipe: str = "default"
    constrain: bool = True
    needs_gpu: bool = False
    learning_rates: list[float] = []
    runs: list[Any]


class Run(NamedTuple):
    experiment: str
    system: str
    seed: int
    recipe: Recipe
    minutes: float
    extra: list[str]
    cross_validated: bool = False
    # Its learning rate is the one that the search finds best.
    searched: bool = False

    @property
    def name(self) -> str:
        return f"{self.experiment}-seed{self.seed}"

    def key_that_differs(self, stored: dict[str, Any]) -> str | None:
        """Between this run's recipe and a record's, if it changes what is learned."""
        free = set(FREE_KEYS)
        free |= {"learning_rate"} if self.searched else set()
        # A folder can be named in many ways.
        free |= {"backbone"} if Path(self.recipe.backbone).is_dir() else set()
        wanted = self.recipe.model_dump(exclude=free)
        return next((key for key in wanted if stored.get(key, Recipe.model_fields[key].default) != wanted[key]), None)


def _recipe_beside(profile: Path, name_or_file: str) -> PathLike:
    return profile.parent / name_or_file if Path(name_or_file).suffix else name_or_file


class Grid:
    def __init__(self, name_or_file: PathLike) -> None:
        shipped = {name: resource("experiments", f"{name}.toml") for name in ("reduced", "paper")}
        path = shipped_or_own(name_or_file, shipped, "profile")
        values = read_toml(path)
        check_format_version(values.get("format_version", FORMAT_VERSION), FORMAT_VERSION, str(path))
        self.name = path.stem
        self.settings = parse_settings(_GridFile, values, str(path))
        source = _recipe_beside(path, self.settings.recipe)
        self.runs: list[Run] = []
        for number, values in enumerate(self.settings.runs, 1):
            entry = parse_settings(_Entry, values, f"{path}, run {number}")
            where = f"{path}, run {number}"
            if entry.system not in SYSTEMS:
                raise QamError(f"{where}: the system cannot be {entry.system!r}. {suggest(entry.system, SYSTEMS)}")
            if entry.cross_validated and not SYSTEMS[entry.system].cross_validates:
                raise QamError(f"{where}: the {entry.system} system does not cross-validate. Remove cross_validated.")
            if isinstance(entry.recipe, str):
                plan = load_recipe(_recipe_beside(path, entry.recipe), entry.system)
            else:
                plan = parse_settings(Recipe, load_recipe(source, entry.system).model_dump() | entry.recipe, where)
            searched = bool(self.settings.learning_rates) and SYSTEMS[entry.system].uses_t5
            self.runs += (
                Run(entry.name, entry.system, seed, plan, entry.minutes, entry.extra, entry.cross_validated, searched)
                for seed in entry.seeds
            )
        minutes = max((run.minutes for run in self.runs), default=1)
        self.search = [
            Run(f"{SEARCH_PREFIX}{rate:g}", QUADTAG.name, 0, load_recipe(source, learning_rate=rate), minutes, [])
            for rate in self.settings.learning_rates
        ]
        names = [run.name for run in (*self.search, *self.runs)]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise QamError(f"{path} has the run {min(repeated)} twice. Rename one.")

    def files(self, data: Path) -> dict[str, Path]:
        splits = ("dev", "test") if self.settings.split == "reduced" else ("train", "dev", "test")
        files = {split: data / "qam" / f"{split}.json" for split in splits}
        for path in files.values():
            if not path.is_file():
                raise QamError(f"The profile {self.name} needs {path}. Get it with `qam data fetch -o {data}`.")
        return files

    def corpus(self, data: Path) -> tuple[Corpus, list[str]]:
        """Train, dev, both together (`all`) and test; and the articles left out because they overlap test."""
        splits = {name: load_split(path) for name, path in self.files(data).items()}
        test = splits.pop("test")
        everything, left_out = without_overlap(pooled(splits.values()), test)
        dealt = reduced_split(splits["dev"], test)[0] if self.settings.split == "reduced" else splits
        clean = {name: without_overlap(split, test)[0] for name, split in dealt.items()}
        return {**clean, "all": everything, "test": test}, left_out
