"""Formats 1 to 5. No other module knows how they differ from the current format.

Each of them only added keys and files to the one before, so one conversion serves all. `LegacyWorkspace` converts in
memory, which lets a read-only workspace answer; `migrate_workspace` stores the same result on the first write.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path

from pit_tui.common.files import read_record, read_records, write_record, write_records
from pit_tui.common.records import Record
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.output import Output
from pit_tui.schemas.question import Question
from pit_tui.schemas.run import RunConfig
from pit_tui.schemas.settings import FORMAT_VERSION, Settings
from pit_tui.workspace.document_index import DocumentIndex
from pit_tui.workspace.hashing import compute_file_digest
from pit_tui.workspace.identity import allocate_id
from pit_tui.workspace.layout import RUN_CONFIG_FILE, Layout, delete_cache_workspace, list_cache_files
lazy from pit_tui.common.text import contains_phrase, normalize_text

_COPIES_FILE = "copies.jsonl"
_OLLAMA_PREFIX = "Ollama's "
_MAX_SIDECAR_DELAY_SECONDS = 300
"""An export's files were written within this time of each other. One with a later time has been edited."""

type _Content = Record | list[Entry] | list[Question] | list[Edit] | list[Output]


class _LegacyQuestion(Question):
    clue: str = ""
    topics: tuple[str, ...] = ()
    fresh: bool = False

    def is_same_fact(self, other: _LegacyQuestion) -> bool:
        has_same_clue = bool(self.clue) and (self.clue, self.topics) == (other.clue, other.topics)
        has_same_origin = bool(self.passage) and (self.passage, self.clue) == (other.passage, other.clue)
        return self.answer == other.answer and (has_same_clue or has_same_origin or self.text == other.text)


class _LegacyEdit(Record):
    old: _LegacyQuestion | None = None
    new: _LegacyQuestion | None = None
    every_wording: bool = False


class _LegacyCopy(Record):
    place: str


def migrate_workspace(layout: Layout) -> None:
    """Store a workspace in the current format. The caller holds the lock.

    Everything is converted before anything is written, so a damaged file changes nothing. Converting a converted file
    leaves it as it is, and the version is written last, so an interrupted migration is simply repeated.
    """
    contents = {path: convert() for path, convert in LegacyWorkspace(layout).converters.items()}
    for path, content in contents.items():
        if isinstance(content, Record):
            write_record(path, content)
        elif content or path.exists():
            write_records(path, content)
    # The drafts are a cache of short-span questions, which the current writer would never read.
    copies_paths = (directory / _COPIES_FILE for directory in layout.list_run_directories())
    for path in (*list_cache_files(layout.drafts_directory), *copies_paths):
        path.unlink(missing_ok=True)
    delete_cache_workspace(layout.directory / "training-split")
    settings = convert_settings(read_record(layout.settings_path, Settings))
    write_record(layout.settings_path, settings.replace(format=FORMAT_VERSION))


def convert_settings(settings: Settings) -> Settings:
    """Replace the name of a recipe that is no longer bundled. The format's version stays."""
    return settings.replace(recipe="default") if settings.recipe == "thorough" else settings


class LegacyWorkspace:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._contents = layout, dict[Path, _Content]()
        self._run_directories = [path for path in layout.list_run_directories() if (path / RUN_CONFIG_FILE).exists()]
        self.converters: dict[Path, Callable[[], _Content]] = {
            layout.edits_path: lambda: list(self._convert_edits()),  # first: it needs the old questions' clues
            layout.outputs_path: self._convert_copies,
            layout.library_path: lambda: self._entries,
        }
        for path in (layout.questions_path, layout.imported_path):
            self.converters[path] = partial(self._convert_questions, path)
        for directory in self._run_directories:
            self.converters[directory / RUN_CONFIG_FILE] = partial(self._convert_config, directory)
            self.converters[directory / "questions.jsonl"] = partial(
                self._convert_questions, directory / "questions.jsonl"
            )

    def read(self, path: Path) -> _Content | None:
        """Return the content of `path` in the current format, or None if the stored file is in that format."""
        if path in self.converters and path not in self._contents:
            self._contents[path] = self.converters[path]()
        return self._contents.get(path)

    @cached_property
    def _entries(self) -> list[Entry]:
        used_ids = set[str]()
        return [allocate_id(entry, used_ids) for entry in read_records(self._layout.library_path, Entry)]

    @cached_property
    def _index(self) -> DocumentIndex:
        return DocumentIndex(self._entries)

    def _convert_question(self, question: _LegacyQuestion) -> Question:
        fields = question.model_dump(exclude={"clue", "topics", "fresh"})
        return self._index.assign_document(Question.model_validate(fields))

    def _convert_questions(self, path: Path) -> list[Question]:
        return [self._convert_question(question) for question in read_records(path, _LegacyQuestion)]

    def _convert_config(self, directory: Path) -> RunConfig:
        """Documents were known by path and digest. The questions identify one that was since edited and renamed."""
        config = read_record(directory / RUN_CONFIG_FILE, RunConfig)
        digests, versions = set(config.documents.values()), {}
        for entry in self._entries:
            if entry.digest in digests or entry.path in config.documents:
                versions[entry.id] = entry.text_hash if entry.digest in digests else ""
        if len(versions) < len(config.documents):
            questions = self._convert_questions(directory / "questions.jsonl")
            versions = {question.document: "" for question in questions if question.document} | versions
        return config.replace(document_versions=versions)

    def _convert_edits(self) -> Iterator[Edit]:
        """Make each edited question the user's own, since the written questions will be replaced by other wordings."""
        stored = read_records(self._layout.questions_path, _LegacyQuestion)
        questions = {normalize_text(question.text): question for question in stored}
        passages = {passage.id: passage.text for passage in collect_passages(self._entries)}
        for edit in read_records(self._layout.edits_path, _LegacyEdit):
            changes = [(edit.old, edit.new)]
            if edit.old and edit.new:
                wordings = [question for question in questions.values() if question.is_same_fact(edit.old)]
                passage_id = wordings[0].passage if wordings else edit.old.passage
                if not wordings and passage_id not in passages:
                    continue  # it had lapsed: its document no longer stated the fact
                evidence = _find_sentence(passages.get(passage_id, ""), edit.old.answer)
                origin = {"passage": passage_id, "evidence": wordings[0].evidence or evidence if wordings else evidence}
                if edit.every_wording and edit.new.answer != edit.old.answer:
                    others = (wording for wording in wordings if wording.text != edit.old.text)
                    changes[:0] = [(other, other.replace(answer=edit.new.answer)) for other in others]
                own = origin | ({"split": "train"} if passage_id else {})
                changes = [(old and old.replace(**origin), new and new.replace(**own)) for old, new in changes]
            for old, new in changes:
                if old:
                    questions.pop(normalize_text(old.text), None)
                if new:
                    questions[normalize_text(new.text)] = new
                yield Edit(old=old and self._convert_question(old), new=new and self._convert_question(new))

    def _convert_copies(self) -> list[Output]:
        """Each run listed the paths that it was exported to, without hashes and without the files beside them."""
        outputs = {output.location: output for output in read_records(self._layout.outputs_path, Output)}
        for directory in self._run_directories:
            for copy in read_records(copies_path := directory / _COPIES_FILE, _LegacyCopy):
                origin = {
                    "run": int(directory.name),
                    "documents": tuple(self._convert_config(directory).document_versions),
                }
                last_export_time = max(path.stat().st_mtime for path in (copies_path, *directory.glob("exports.jsonl")))
                for output in _describe_copy(copy.place, last_export_time):
                    outputs[output.location] = output.replace(**origin)
        return list(outputs.values())


def _find_sentence(text: str, answer: str) -> str:
    return next((sentence for sentence in re.split(r"(?<=[.!?])\s+|\n", text) if contains_phrase(sentence, answer)), "")


def _describe_copy(location: str, last_export_time: float) -> Iterator[Output]:
    """Yield the files of one export. Only a file that dates from the export gets a digest, and so counts as pit's."""
    if location.startswith(_OLLAMA_PREFIX):
        yield Output(kind="ollama", location=location.removeprefix(_OLLAMA_PREFIX))
        return
    target = Path(location).resolve()
    if target.is_dir():
        patterns = ("README.md", "*.safetensors", "*config.json", "*.index.json", "tokenizer*", "chat_template.jinja")
        paths = [path for pattern in patterns for path in target.glob(pattern)]
    else:
        paths = [target, *filter(Path.exists, map(target.with_suffix, (".Modelfile", ".card.md", ".base.gguf")))]
    export_time = min([last_export_time, *(path.stat().st_mtime for path in paths[:1] if path.exists())])
    for path in paths:
        is_unchanged = path.is_file() and abs(path.stat().st_mtime - export_time) <= _MAX_SIDECAR_DELAY_SECONDS
        digest = compute_file_digest(path) if is_unchanged else ""
        yield Output(location=str(path), digest=digest, directory=str(target) if target.is_dir() else "")
