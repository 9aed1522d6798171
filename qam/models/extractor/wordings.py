"""Say a training topic in other words, so that the reader learns the many ways in which people put one.

Only training uses these patterns. A user's topic goes to the reader as it was written.
"""

import random
import re
from typing import NamedTuple


class Wording(NamedTuple):
    topic: str
    # Whoever supports the original is against this one.
    is_opposite: bool = False


def _forms(same: str, opposite: str) -> list[Wording]:
    return [Wording(form) for form in same.split("|")] + [Wording(form, True) for form in opposite.split("|")]


# For "ban cars". WHO stands for one of `_AGENTS`. The commonest forms are listed twice.
_OF_AN_ACTION = _forms(
    "Should we {}?|We should {}|This house would {}|This House would {}|Is it a good idea to {}?"
    "|Is it a good idea to {}?"
    "|Should WHO {}?|Should WHO {}?|WHO should {}|Shouldn't WHO {}?|Shouldn't we {}?|{}|It is time to {}|We must {}"
    "|Would it be right to {}?|Do we need to {}?|Do you think we should {}?|Resolved: WHO ought to {}|THW {}"
    "|This house believes that WHO should {}",
    "We should not {}|We shouldn't {}|This house would not {}|WHO should not {}|WHO must never {}|Is it wrong to {}?"
    "|It is a bad idea to {}|Is it a mistake to {}?",
)
_AGENTS = ("the government", "governments", "the state", "our country", "all countries", "society", "Canada", "the EU")
# For "cars".
_OF_A_THING = _forms(
    "{}|{}|{}|{}|{}|This house supports {}|This house believes in {}|Are you in favour of {}?|Should {} be allowed?"
    "|Should {} be encouraged?|Is {} a good thing?|We need {}",
    "This house opposes {}|This house regrets {}|Should {} be banned?|{} should be stopped|Is {} harmful?"
    "|{} does more harm than good|Should there be a ban on {}?",
)
# For "cars are harmful".
_OF_A_STATEMENT = _forms(
    "{}|This house believes that {}|This House believes {}|Do you agree that {}?|Is it true that {}?|Resolved: {}",
    "It is not true that {}|This house does not believe that {}",
)

_AGAINST = "ban|abolish|prohibit|abandon|end|oppose|stop|cancel|close|eliminate|forbid|criminalize|disband|curb"
_FOR = "legalize|adopt|subsidize|support|promote|introduce|embrace|accept|implement|advocate|build"
_VERBS = {"banned": "ban", "forbidden": "forbid", "legalized": "legalize"}
_ACTION = re.compile(r"(?:should (?:we|you|i)|we should|this house would) (?!not |never )(.+)", re.IGNORECASE)
_PASSIVE = re.compile(
    r"(?:should(?:n't)? (?!it )(.+) be|(.+) should be) (banned|forbidden|legalized|prohibited|abolished|ended)",
    re.IGNORECASE,
)
_THING = re.compile(rf"(?:({_AGAINST})|{_FOR}) (.+)")
_YES_OR_NO = re.compile(r"(?:should|is|are|do|does|can|will|would|has|have)(?:n['\u2019]t)?\s", re.IGNORECASE)
_MOTION = re.compile(r"this house (?:believes (?:that )?|(?=(supports|would)))", re.IGNORECASE)


def is_yes_or_no(topic: str) -> bool:
    """With or without a question mark, which most of QAM's topics lack."""
    return bool(_YES_OR_NO.match(topic))


def _action_of(topic: str) -> str | None:
    if action := _ACTION.fullmatch(topic):
        return action[1]
    if passive := _PASSIVE.fullmatch(topic):
        thing, participle = passive[1] or passive[2], passive[3].lower()
        return f"{_VERBS.get(participle) or participle.removesuffix('ed')} {_lowered(thing)}"
    return None


def _statement_of(topic: str) -> str | None:
    """Nothing tells a bare noun from a statement here, so its wordings are clumsy, though of the right side."""
    if motion := _MOTION.match(topic):
        return None if motion[1] else topic[motion.end() :]
    return None if is_yes_or_no(topic) else _lowered(topic)


def _lowered(text: str) -> str:
    """An abbreviation keeps its capitals."""
    return text if text[:2].isupper() else text[:1].lower() + text[1:]


def reworded(topic: str, generator: random.Random) -> Wording:
    """One of its wordings at random, or the topic itself if no pattern here fits it."""
    bare = " ".join(topic.split()).rstrip("?. ")
    action, is_opposite = _action_of(bare), False
    thing = _THING.fullmatch(action or "")
    if thing and generator.random() < 0.3:
        core, forms, is_opposite = thing[2], _OF_A_THING, bool(thing[1])
    elif action:
        core, forms = action, _OF_AN_ACTION
    elif not topic.rstrip().endswith("?") and (statement := _statement_of(bare)):
        core, forms = statement, _OF_A_STATEMENT
    else:
        return Wording(topic)
    form = generator.choice(forms)
    text = form.topic.replace("WHO", generator.choice(_AGENTS)).format(core)
    return Wording(text[:1].upper() + text[1:], is_opposite != form.is_opposite)
