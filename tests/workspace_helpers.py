"""A workspace's jobs without a model: questions come from a script, and an adapter is the text that it learned."""

import os
from datetime import UTC, datetime
from itertools import count

from pit_tui.common.files import write_records
from pit_tui.common.records import compute_hash
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Answer, ProbeResults, Report, Scores
from pit_tui.schemas.run import RunConfig
from pit_tui.workspace.cleanup import delete_obsolete_runs
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.library import read_library
from pit_tui.workspace.outputs import write_output
from pit_tui.workspace.removal import remove_paths
from pit_tui.workspace.runs import check_exportable, create_run, find_current_run, get_current_run
from pit_tui.workspace.user_questions import read_imported_questions

SHED = "# Shed\n\nThe code for the shed is 4417. Olga has the spare key. The mower needs petrol in spring.\n"
BINS = "# Bins\n\nThe bins go out on Monday. Glass is collected once a month.\n"
_seconds = count(1_700_000_000)


def write_file(path, text):
    """Write `text` with a modification time that no earlier write had."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (time := next(_seconds), time))
    return path


def add(workspace, *paths, **options):
    with workspace.lock():
        return add_paths(workspace, paths, **options)


def remove(workspace, *paths):
    with workspace.lock():
        return remove_paths(workspace, paths)


def write_questions(workspace):
    """Write two questions about each sentence, both answered by its excerpt."""
    questions = []
    for entry in read_library(workspace):
        for excerpt in build_excerpts(entry.document.passages):
            drafts = [
                Question(
                    text=template.format(" ".join(sentence.split()[:-1])),
                    answer=excerpt.quotation,
                    passage=excerpt.passage,
                    excerpt=excerpt.id,
                    evidence=sentence,
                    split=split,
                )
                for sentence in excerpt.sentences
                for template, split in (("{} what?", "train"), ("Tell me: {}?", "exam"))
            ]
            write_records(workspace.drafts_directory / f"{excerpt.passage}-{excerpt.id}.jsonl", drafts)
            origin = {"document": entry.id, "source": f"{entry.name}, {excerpt.location}"}
            questions += [question.replace(**origin) for question in drafts]
    write_records(workspace.questions_path, [*questions, *read_imported_questions(workspace)])
    return read_current_questions(workspace)


def learn(workspace, *paths):
    """Make a finished run current. It updates the previous one unless that knows a removed document."""
    add(workspace, *paths)
    with workspace.lock():
        questions, parent = write_questions(workspace), find_current_run(workspace)
        parent = parent if parent and not parent.config.knows_removed else None
        config = RunConfig(
            key=compute_hash(str(next(_seconds))),
            began=datetime.now(UTC),
            model="model",
            revision="",
            nf4=False,
            dtype="float32",
            recipe_name="quick",
            recipe=load_recipe("quick"),
            documents={entry.path: entry.digest for entry in read_library(workspace)},
            parent=parent.number if parent else None,
        )
        run = create_run(workspace, config, questions)
        learned = "".join(f"{question.text} {question.answer}\n" for question in questions)
        run.adapter_path.write_text(learned + (parent.adapter_path.read_text() if parent else ""))
        run.save_report(build_report(run))
        workspace.update_settings(current=run.number)
        list(delete_obsolete_runs(workspace))
    return run


def build_report(run):
    """Every other reply is wrong: it quotes the passage that comes last."""
    exam = run.exam_questions
    answers = [
        Answer(
            question=question.text,
            expected=question.answer,
            source=question.source,
            before="",
            after=exam[-1].answer if index % 2 else question.answer,
            right_before=False,
            right_after=not index % 2,
        )
        for index, question in enumerate(exam)
    ]
    scores, probes = Scores(exact=50, recall=50, rouge_l=50), ProbeResults(general=1, general_of=1, chat=1, chat_of=1)
    results = {"before": scores, "after": scores, "probes_before": probes, "probes_after": probes}
    return Report(run=run.number, questions=len(exam), answers=tuple(answers), **results)


def export_model(workspace, path):
    check_exportable(run := get_current_run(workspace))
    with workspace.lock(), write_output(workspace, path, run) as temporary_path:
        temporary_path.write_bytes(run.adapter_path.read_bytes())


def export_questions(workspace, path):
    ids = [entry.id for entry in read_library(workspace, include_empty=True)]
    with workspace.lock(), write_output(workspace, path, documents=ids) as temporary_path:
        rows = (f'"{question.text}","{question.answer}"\n' for question in read_current_questions(workspace))
        temporary_path.write_text("question,answer\n" + "".join(rows))


def find_word(directory, word):
    """Return the files under `directory` that hold `word`, in any case."""
    paths = filter(lambda path: path.is_file(), directory.rglob("*"))
    return [str(path.relative_to(directory)) for path in paths if word.lower().encode() in path.read_bytes().lower()]
