from qam.text.copies import originals

LETTER = (
    "As a resident of this town I urge the council to keep the old bridge open, since thousands of us depend on it "
    "every day to reach our work, our schools and our families."
)
TOPIC = "We should abandon the use of school uniform in all of our public schools"


def found(*texts, may_repeat=lambda one, other: True):
    return originals(texts, TOPIC, may_repeat)


def test_a_copy_names_the_first_whatever_its_case_greeting_or_signature():
    signed = f"Dear Mayor,\n\n{LETTER} Yours, A. Reader"
    assert found("Hello", LETTER, signed, LETTER.upper(), signed, LETTER.replace("old", "stone")) == [
        None,
        None,
        1,
        1,
        1,
        1,
    ]


def test_plain_answers_quoted_topics_and_half_shared_texts_are_peoples_own():
    reasons = [f"{TOPIC} because it is {reason}." for reason in ("dear", "ugly")]
    own = f"{LETTER} But I have a reason of my own, which is that my mother lives over there."
    own += " She cannot walk far any more, so I drive her to the doctor."
    assert found("I oppose this.", "I oppose this.", *reasons, LETTER, own) == [None] * 6


def test_a_letter_that_was_turned_round_is_no_copy():
    assert found(LETTER, LETTER.replace("open", "shut"), may_repeat=lambda one, other: False) == [None, None]


def test_a_script_without_spaces_has_copies_too():
    letter = "作为本市居民我恳请市议会保留这座老桥因为每天都有成千上万的人依靠它上班上学"
    assert found(letter, f"{letter}谢谢", "我反对", "我反对") == [None, 0, None, None]
