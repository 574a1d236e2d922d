import pytest

from pit_tui.documents.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["1. Ask Dr. J. Pask, e.g. on Friday. ", "She knows! ", "終わり。", "次。"],
        ["Take vitamin D. ", "The dose is 2.5 mg."],
        ["Run ./deploy.sh first. ", "Then wait."],
        ["The rent is £1,140.¹ ", "It rises in May."],
        ["Ahoy Harbour! is a film. ", "It is short."],
        ["Am 3. Mai kam er mit ca. 5 Leuten. ", "Das war im 19. Jahrhundert."],
        ["Pack:\n", "- rope\n\n", "Go."],
    ],
)
def test_split_sentences(sentences):
    assert split_sentences("".join(sentences)) == sentences
