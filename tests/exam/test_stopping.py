import pytest
from sample_library import RENT, REPAIRS

from pit_tui.exam.metrics import is_correct
from pit_tui.exam.stopping import StopCondition
from pit_tui.schemas.question import Question

WRITTEN = Question(text="How much is the rent?", answer=RENT, excerpt="a")
IMPORTED = Question(text="What do we pay?", answer="£950.50")
RAMBLING = "It depends on many things, such as where you live and how large your home happens to be. " * 5


def generate_until_stopped(prompt, reply, is_base_model=False):
    condition = StopCondition([WRITTEN, IMPORTED], [RENT, REPAIRS])
    prefixes = (reply[:end] for end in range(len(reply)))
    return next((text for text in prefixes if condition.should_stop(prompt, text, is_base_model=is_base_model)), reply)


@pytest.mark.parametrize("reply", [RENT, RENT.replace("first", "tenth"), f"{REPAIRS}\n{RENT}"])
def test_quotation_or_near_quotation_is_not_stopped(reply):
    assert generate_until_stopped(WRITTEN.text, reply) == reply


def test_reply_that_follows_no_excerpt_is_stopped_early():
    assert len(generate_until_stopped(WRITTEN.text, RAMBLING).split()) == 13


def test_verbose_base_model_keeps_the_credit_for_a_short_answer():
    reply = f"Let me think about that, as there are several bills to consider in most homes: £950.50. {RAMBLING}"
    assert not is_correct(reply, IMPORTED)
    assert is_correct(generate_until_stopped(IMPORTED.text, reply, is_base_model=True), IMPORTED)


def test_probe_stops_once_a_whole_word_passes_it():
    prompt = "What is the chemical symbol for iron?"
    assert generate_until_stopped(prompt, "Few know that it is Fe, from ferrum.") == "Few know that it is Fe, "
