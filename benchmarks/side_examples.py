"""What the sides of an extractor are fitted on, and what they are measured on. No topic or phrase is in both."""

import random
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.key_points import read_sides
from benchmarks.other_topics import held_out_action, read_rows, with_claims
from qam.corpus.entries import parse_stance
from qam.models.extractor.reader import stems_of
from qam.models.extractor.wordings import reworded
from qam.resources import resource
from qam.schema import Argument, Side

_OTHER = {Side.SUPPORT: Side.AGAINST, Side.AGAINST: Side.SUPPORT, Side.NEITHER: Side.NEITHER}
_OF_A_KNOWN_TOPIC, _OF_A_NEW_TOPIC = 40, 80
_BACKGROUND = 250
# Short, and with words of approval, but what they approve of is named.
_ON_A_THING = (
    *("I support {}.", "I oppose {}.", "I am against {}.", "I'm in favour of {}.", "No to {}!", "Yes to {}!"),
    *("{} is a terrible idea.", "{} is great.", "I love {}.", "I hate {}.", "Stop {}!", "Keep {}.", "We need {}."),
    *("Please ban {}.", "Don't ban {}.", "I agree with the ban on {}.", "{} is wrong.", "Get rid of {} now."),
)


class Example(NamedTuple):
    text: str
    topic: str
    side: Side


def phrases(*, held_out: bool) -> list[Example]:
    """Plain answers and chatter. They have no topic."""
    listed = tomllib.loads(resource("models", "sides", "plain-answers.toml").read_text())
    return [
        Example(text, "", Side(side))
        for side, texts in listed.items()
        for number, text in enumerate(texts)
        if (number % 3 == 2) == held_out
    ]


def key_point_arguments(data: Path, split: str) -> list[Example]:
    return [Example(text, its.topic, Side(its.stance)) for its in read_sides(data, split) for text in its.arguments]


def unseen_arguments(data: Path) -> list[Example]:
    """Those of ArgKP's four topics that neither a reader nor its sides have learned from."""
    return [example for example in key_point_arguments(data, "train") if held_out_action(example.topic)]


def under_other_topics(examples: Sequence[Example], generator: random.Random) -> list[Example]:
    topics, common = sorted({example.topic for example in examples}), stems_of("should subsidize legalize abolish")
    moved = []
    for text, own, _ in examples:
        unrelated = [topic for topic in topics if stems_of(f"{own} {text}").isdisjoint(stems_of(topic) - common)]
        if others := [topic for topic in unrelated if topic != own]:
            moved.append(Example(text, generator.choice(others), Side.NEITHER))
    return moved


def _arguments(data: Path, generator: random.Random) -> list[Example]:
    """More on the topics that are new to the readers, since they are too sure on the others."""
    of_key_points = key_point_arguments(data, "train")
    measured = {example.topic for example in unseen_arguments(data)}
    rated = [
        Example(r["sentence"], r["topic"], Side(str(parse_stance(r["stance"])))) for r in read_rows(data, "arguments")
    ]
    pool = [*of_key_points, *(example for example in rated if held_out_action(example.topic))]
    return [
        example
        for topic in sorted({example.topic for example in pool} - measured)
        for own in [[example for example in pool if example.topic == topic]]
        for example in generator.sample(
            own, min(len(own), _OF_A_NEW_TOPIC if held_out_action(topic) else _OF_A_KNOWN_TOPIC)
        )
    ]


def _background(data: Path, generator: random.Random) -> list[Example]:
    """Sentences of articles that stand far from any claim."""
    found = []
    for document in map(with_claims, generator.sample(read_rows(data, "articles"), 40)):
        claims = (document.argument or Argument()).claims
        far = (text for n, text in enumerate(document.plain) if all(abs(n - claim) > 10 for claim in claims))
        found += [Example(text, document.topic, Side.NEITHER) for text in far if 30 < len(text) < 200]
    return generator.sample(found, _BACKGROUND)


def _in_other_words(example: Example, generator: random.Random) -> Example:
    topic, is_opposite = reworded(example.topic, generator) if generator.random() < 0.5 else (example.topic, False)
    return Example(example.text, topic, _OTHER[example.side] if is_opposite else example.side)


def on_topics(data: Path) -> list[Example]:
    generator = random.Random(0)
    arguments = _arguments(data, generator)
    topics = sorted({example.topic for example in arguments})
    chatter = [
        its._replace(topic=generator.choice(topics)) for its in phrases(held_out=False) if its.side == Side.NEITHER
    ]
    strays = under_other_topics(arguments, generator)[::2]
    examples = [*arguments, *strays, *chatter, *_background(data, generator)]
    return [_in_other_words(example, generator) for example in examples]


def short_sentences(data: Path, most_words: int) -> list[tuple[str, str, Side | None]]:
    """Text, topic and side. That is None where it depends on the topic, though the text is as short as an answer."""
    generator = random.Random(0)
    sides = [its for its in read_sides(data, "train") if not held_out_action(its.topic)]
    topics = sorted({its.topic for its in sides})
    things = [(topic.split(maxsplit=3)[3], topic) for topic in topics if topic.startswith("We should")]
    made = [(form.format(thing), topic) for form in _ON_A_THING for thing, topic in generator.sample(things, 8)]
    real = [(t, its.topic) for its in sides for t in (*its.points, *its.arguments) if len(t.split()) <= most_words]
    topical = [(text[0].upper() + text[1:], topic) for text, topic in made] + generator.sample(real, 500)
    rows: list[tuple[str, str, Side | None]] = [
        (text, generator.choice(topics) if generator.random() < 0.25 else topic, None) for text, topic in topical
    ]
    rows += [(text, topic, side) for text, _, side in phrases(held_out=False) for topic in generator.sample(topics, 3)]
    return [(text, reworded(topic, generator).topic, side) for text, topic, side in rows]
