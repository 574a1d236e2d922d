import pytest

from pit_tui.questions.search import SearchIndex

TEXTS = [
    "The ladder is behind the shed.",
    "Priya directed the school play.",
    "Die Kündigungsfrist der Wohnung beträgt drei Monate.",
    "Le café ferme à midi.",
    "東京の家賃は八万円です。",
    "Договор аренды подписан весной.",
    "The stamp costs £5.99.",
    "The shed has 5 shelves.",
]


@pytest.mark.parametrize(
    ("query", "expected_index"),
    [
        ("Where is the ladder?", 0),
        ("Who was the director?", 1),
        ("Welche Frist gilt?", 2),
        ("Wohnungen", 2),
        ("CAFE", 3),
        ("cafe\u0301", 3),
        ("家賃はいくらですか", 4),
        ("Когда подписали аренду?", 5),
        ("5.99", 6),
        ("5", 7),
    ],
)
def test_search_ranks_the_matching_text_first(query, expected_index):
    assert SearchIndex(TEXTS).search(query)[0].index == expected_index


@pytest.mark.parametrize("query", ["", "?!", "what is the", "zeppelin"])
def test_query_without_a_known_term_matches_nothing(query):
    assert SearchIndex(TEXTS).search(query) == []
    assert SearchIndex([]).search(query) == []


def test_coverage_falls_with_unmatched_terms():
    index = SearchIndex(TEXTS)
    assert index.search("ladder")[0].coverage == pytest.approx(1)
    assert index.search("ladder zeppelin harpsichord")[0].coverage == pytest.approx(1 / 3, abs=0.05)


def test_context_breaks_a_tie_but_ranks_below_the_text():
    index = SearchIndex(["It opens at six.", "It opens at nine.", "The pool is warm."], ["library", "pool", ""])
    assert [match.index for match in index.search("pool opens") if match.index != 2] == [1, 0]
    assert [match.index for match in index.search("pool")] == [2, 1]


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [("Who is the director of the play?", TEXTS[1], ["directed", "play"]), ("家賃", TEXTS[4], ["家賃"])],
)
def test_highlights_cover_the_matching_words(query, text, expected):
    assert [text[start:end] for start, end in SearchIndex(TEXTS).find_highlights(query, text)] == expected
