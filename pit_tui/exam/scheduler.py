"""Spaced repetition by the Leitner system: each correct answer lengthens a card's interval, and a miss resets it."""

import random
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from pit_tui.schemas.practice import Card

INTERVALS = (timedelta(minutes=1), *(timedelta(days=days) for days in (1, 3, 7, 21, 60)))
"""The time until the next review, by streak."""


def review_card(key: str, card: Card | None, correct: bool, now: datetime) -> Card:
    """Return the card after an answer. A correct answer before it is due doesn't lengthen a learned card's interval."""
    if correct and card and card.streak and now < card.due:
        return card.replace(due=now + INTERVALS[min(card.streak, len(INTERVALS) - 1)])
    streak = (card.streak if card else 0) + 1 if correct else 0
    return Card(key=key, streak=streak, due=now + INTERVALS[min(streak, len(INTERVALS) - 1)])


def select_key(keys: Sequence[str], cards: Mapping[str, Card], now: datetime, rng: random.Random) -> str:
    """Return a due card (shortest streak first), or else a new one at random, or else the one that is due next."""
    seen = [cards[key] for key in keys if key in cards]
    if due := [card for card in seen if card.due <= now]:
        return min(due, key=lambda card: (card.streak, card.due)).key
    if new := [key for key in keys if key not in cards]:
        return rng.choice(new)
    return min(seen, key=lambda card: card.due).key
