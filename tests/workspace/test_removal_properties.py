"""Random sequences of a user's actions leave no trace of a removed document."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from workspace_helpers import add, export_model, export_questions, find_word, learn, remove, write_file

from pit_tui.schemas.edit import Edit
from pit_tui.schemas.question import Question
from pit_tui.workspace.cleanup import prune_workspace
from pit_tui.workspace.edits import read_current_questions, read_edits, save_edits
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import find_current_run, list_runs
from pit_tui.workspace.user_questions import import_questions, read_imported_questions, save_correction
from pit_tui.workspace.workspace import Workspace

SEEDS = (*range(20), 74)
"""Seed 74 removes a path that another document has just left."""
ACTION_COUNT = 40
NAMES = [f"{directory}/{stem}.md" for directory in ("home", "work") for stem in ("notes", "todo", "list", "misc")]


@dataclass
class Note:
    marker: str
    """A word that occurs in every version of this note, and in everything that the user writes about it."""
    path: Path
    values: list[int]
    is_added: bool = False
    source_names: list[str] = field(default_factory=list)
    """The file names under which the library has had it."""
    user_answers: list[str] = field(default_factory=list)

    def save(self):
        rooms = ("gate", "safe", "alarm", "cellar")
        sentences = (
            f"The {room} code of {self.marker} is {value}." for room, value in zip(rooms, self.values, strict=True)
        )
        write_file(self.path, " ".join(sentences))


class User:
    def __init__(self, directory, seed):
        self.rng, self.root, self.workspace = random.Random(seed), directory / "notes", Workspace(directory / "ws")
        self.notes, self.removed, self.counter = [], [], 1000
        self.create_note()
        self.add_notes()

    def get_number(self):
        self.counter += 1
        return self.counter

    def choose_free_path(self):
        return self.rng.choice([path for name in NAMES if not (path := self.root / name).exists()] or [None])

    def choose_added_note(self):
        return self.rng.choice([note for note in self.notes if note.is_added] or [None])

    def mark_added(self):
        for note in self.notes:
            note.is_added = True
            note.source_names.append(note.path.name)

    def create_note(self):
        if path := self.choose_free_path():
            self.notes.append(Note(f"zorb{self.get_number()}x", path, [self.get_number() for _ in range(4)]))
            self.notes[-1].save()

    def add_notes(self):
        if self.notes:
            add(self.workspace, self.root)
            self.mark_added()

    def edit_note(self):
        if note := self.choose_added_note():
            note.values[self.rng.randrange(2)] = self.get_number()
            note.save()

    def rename_note(self):
        if (note := self.choose_added_note()) and (path := self.choose_free_path()):
            path.parent.mkdir(exist_ok=True)
            note.path = note.path.rename(path)

    def import_row(self):
        if note := self.choose_added_note():
            self.add_notes()
            source = self.rng.choice(["{}", "{}, line 1", "own.csv"]).format(self.rng.choice(note.source_names))
            text = f"What is the {note.marker} gate code{'!' * len(note.user_answers)} {len(note.user_answers)}?"
            question = Question(text=text, answer=str(note.values[0]), source=source)
            with self.workspace.lock():
                import_questions(self.workspace, [question])
            note.user_answers.append(question.answer)

    def correct_reply(self):
        if note := self.choose_added_note():
            reply = f"The safe code of {note.marker} is {note.values[1]}."
            save_correction(
                self.workspace, f"What opens the {note.marker} safe?", reply, answer := str(self.get_number())
            )
            note.user_answers.append(answer)

    def edit_question(self):
        if written := [question for question in read_current_questions(self.workspace) if question.excerpt]:
            old = self.rng.choice(written)
            new = self.rng.choice([None, old.replace(answer="ask Olga")])
            save_edits(self.workspace, Edit(old=old, new=new, every_wording=True))

    def learn_notes(self):
        if self.notes:
            learn(self.workspace)
            self.mark_added()

    def export_files(self):
        run = find_current_run(self.workspace)
        if run and not run.config.knows_removed:
            export_model(self.workspace, self.root / f"model{self.rng.randrange(2)}.card.md")
        export_questions(self.workspace, self.root / f"questions{self.rng.randrange(2)}.csv")

    def prune_files(self):
        prune_workspace(self.workspace)
        for note in self.removed:
            assert find_word(self.workspace.directory, note.marker) == []

    def remove_note(self):
        if not (note := self.choose_added_note()):
            return
        removal = remove(self.workspace, note.path)
        self.notes.remove(note)
        self.removed.append(note)
        assert removal.removed == [str(note.path)]
        exports = {str(self.root / name) for name in find_word(self.root, note.marker)} - {str(note.path)}
        assert exports <= set(removal.elsewhere)

    def check_invariants(self):
        flagged = {
            f"runs/{run.number}/adapter.safetensors" for run in list_runs(self.workspace) if run.config.knows_removed
        }
        for note in self.removed:
            assert set(find_word(self.workspace.directory, note.marker)) <= flagged
        stored = [
            *read_imported_questions(self.workspace),
            *(edit.new for edit in read_edits(self.workspace) if edit.new),
        ]
        texts = [entry.document.passages[0].text for entry in read_library(self.workspace)]
        assert len(texts) == sum(note.is_added for note in self.notes)
        for note in self.notes:
            assert set(note.user_answers) <= {question.answer for question in stored}
            assert sum(note.marker in text for text in texts) == note.is_added


@pytest.mark.parametrize("seed", SEEDS)
def test_a_removed_document_leaves_no_trace_and_the_others_lose_nothing(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("os.fsync", lambda _: None)
    user = User(tmp_path, seed)
    actions = [user.create_note, user.add_notes, user.edit_note, user.rename_note, user.learn_notes] * 2
    actions += [user.import_row, user.correct_reply, user.edit_question, user.export_files] * 2
    actions += [user.remove_note, user.prune_files]
    for action in [*user.rng.choices(actions, k=ACTION_COUNT), user.remove_note, user.learn_notes, user.prune_files]:
        action()
        user.check_invariants()
