import random
from datetime import UTC, datetime, timedelta

from pit_tui.exam.scheduler import review_card, select_key

START = datetime(2030, 1, 1, tzinfo=UTC)


def test_intervals_grow_with_correct_answers_and_reset_on_a_miss():
    card, now, intervals = None, START, []
    for correct in (True, True, True, False, True):
        card = review_card("key", card, correct, now)
        intervals.append(card.due - now)
        now = card.due
    assert intervals == [*(timedelta(days=days) for days in (1, 3, 7)), timedelta(minutes=1), timedelta(days=1)]


def test_early_review_does_not_extend_the_streak():
    card = review_card("key", None, True, START)
    assert review_card("key", card, True, START + timedelta(minutes=5)).streak == 1


def test_missed_card_returns_before_new_and_learned_cards():
    cards = {key: review_card(key, None, key == "learned", START) for key in ("learned", "missed")}
    keys, rng = ["learned", "missed", "new"], random.Random(0)
    assert select_key(keys, cards, START, rng) == "new"
    assert select_key(keys[:2], cards, START, rng) == "missed"
    assert select_key(keys, cards, START + timedelta(minutes=2), rng) == "missed"
    assert select_key(keys, cards, START + timedelta(days=2), rng) == "missed"
