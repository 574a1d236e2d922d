"""Small libraries with quoting questions, built without a model."""

from pit_tui.questions.corpus import Corpus
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.questions.routing import build_question
from pit_tui.schemas.document import Document, Passage
from pit_tui.schemas.library import Entry
from pit_tui.training.batches import TrainBatch


def build_passage(text, title="Note", **fields):
    return Passage(title=title, place="line 1", text=text, **fields)


def build_entry(passage):
    document = Document(title=passage.title, passages=(passage,))
    return Entry(path=passage.title, size=0, modified=0, digest="", document=document)


def build_questions(text, *question_texts, title="Note", split="train"):
    """Return each of `question_texts` about each excerpt of `text`."""
    excerpts = build_excerpts((build_passage(text, title),))
    return [
        build_question(excerpt, one, "detail").replace(split=split) for excerpt in excerpts for one in question_texts
    ]


def build_library(size):
    """Return `size` documents of one excerpt with two facts, and questions in every split."""
    text = "Olga keeps one spare key under that blue flower pot."
    questions = [
        question
        for index in range(size)
        for wording, split in enumerate(["train", "train", "check", "exam"])
        for question in build_questions(text, f"Wording {wording} of {index}?", title=f"Note {index}", split=split)
    ]
    return Corpus([build_entry(build_passage(text, f"Note {index}")) for index in range(size)], questions)


def collect_train_batches(curriculum, is_correct=lambda item: False):
    """Run `curriculum` for a model that gets exactly the `is_correct` items right."""
    stream, batches, results = curriculum.iterate_batches(), [], None
    while True:
        try:
            batch = stream.send(results)
        except StopIteration:
            return batches
        results = list(map(is_correct, batch.items))
        if isinstance(batch, TrainBatch):
            batches.append(batch)
