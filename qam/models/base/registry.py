"""Every system, and what it can do. Other files ask an entry, and never test a system's name. It needs no torch."""

from dataclasses import dataclass

from qam.errors import QamError, suggest


@dataclass(frozen=True)
class System:
    name: str
    # It defines `train(job, corpus)`, which gives the run's progress, and `load(run)`, which gives a `Predictor`.
    module: str
    # About how long its default recipe trains on a thousand sentences, on two cores.
    minutes: float = 6
    # The halves of QuadTAG that it trains: the T5 generator, and the tagging table.
    generates: bool = False
    tags: bool = False
    # It is made of several models, which another run can reuse.
    has_stages: bool = False
    # It scores itself on articles that it held out.
    cross_validates: bool = False
    # It finds nothing, and gives a type to each link that it is handed.
    only_types: bool = False
    # It can learn the verdicts of a trained run, in place of the labels.
    takes_teacher: bool = False
    # It scores a claim apart from its evidence.
    finds_lone_claims: bool = False
    # The module whose `adapt` fits a trained run of this system to other data, in place of training it further.
    adapting_module: str | None = None

    def adapts(self, *, from_a_run: bool, with_extra: bool) -> bool:
        """Extra rows are too many for regressions alone, so with them the encoder goes on training."""
        return bool(self.adapting_module) and from_a_run and not with_extra

    @property
    def uses_t5(self) -> bool:
        return self.generates or self.tags


QUADTAG = System("quadtag", "qam.models.seq2seq.system", generates=True, tags=True)

SYSTEMS = {
    system.name: system
    for system in (
        QUADTAG,
        System("generative", "qam.models.seq2seq.system", generates=True),
        System("tagging", "qam.models.seq2seq.system", tags=True),
        System("pipeline", "qam.models.sentence.pipeline", minutes=10, has_stages=True),
        System("classifier", "qam.models.sentence.classifier", only_types=True),
        System(
            "extractor",
            "qam.models.extractor.system",
            minutes=3,
            has_stages=True,
            cross_validates=True,
            takes_teacher=True,
            finds_lone_claims=True,
            adapting_module="qam.models.extractor.adapting",
        ),
    )
}


def system_named(name: str) -> System:
    if name not in SYSTEMS:
        raise QamError(f"There is no system {name!r}. {suggest(name, SYSTEMS)}")
    return SYSTEMS[name]
