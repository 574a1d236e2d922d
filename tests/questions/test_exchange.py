import json

import openpyxl
import pytest

from pit_tui.common.errors import PitError
from pit_tui.questions.exchange import merge_questions, read_question_set, write_question_set
from pit_tui.schemas.question import Question

ANSWERS = ["007", "None", "=1+1", "'=2", "-5 °C", 'say "hi", twice', "2024-03-01", "1.50", "1,250", "12,5", "a\n- b"]
QUESTIONS = [
    Question(text=f"What is no. {index}?", answer=answer, source="a.md", split="exam")
    for index, answer in enumerate(ANSWERS)
]
QUESTIONS.append(Question(text="Who?", answer="Olga", alternatives=("Ms Rand", "Rand, O."), source="a.md"))


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content):
        text = json.dumps(content) if isinstance(content, dict | list) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_question_set(tmp_path / name)

    return write_and_read


@pytest.mark.parametrize("name", ["set.csv", "set.json", "set.jsonl", "set [1].parquet"])
@pytest.mark.parametrize("questions", [QUESTIONS, QUESTIONS[6:7]])
def test_table_layout_round_trips(tmp_path, name, questions):
    write_question_set(questions, tmp_path / name)
    assert read_question_set(tmp_path / name) == questions


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("alpaca", {"instruction": "What is no. 0?", "input": "", "output": "007"}),
        (
            "messages",
            {"messages": [{"role": "user", "content": "What is no. 0?"}, {"role": "assistant", "content": "007"}]},
        ),
    ],
)
def test_other_layouts_round_trip(tmp_path, layout, expected):
    write_question_set(QUESTIONS, path := tmp_path / "set.jsonl", layout)
    assert json.loads(path.read_text("utf-8").splitlines()[0]).items() >= expected.items()
    assert read_question_set(path) == [question.replace(source=path.name) for question in QUESTIONS]


def test_messages_layout_is_refused_for_csv(tmp_path):
    with pytest.raises(PitError, match=r"messages layout.*\.jsonl"):
        write_question_set(QUESTIONS, tmp_path / "set.csv", "messages")


def test_exported_csv_has_no_live_formula(tmp_path):
    write_question_set(QUESTIONS, tmp_path / "set.csv")
    assert ",'=1+1," in (tmp_path / "set.csv").read_text("utf-8")


PAIRS = [("How many?", "0012"), ("Who?", "Olga")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.CSV", b"\xef\xbb\xbfQuestion;Answer\r\nHow many?;0012\r\n\r\nWho?;Olga\r\n"),
        ("a.csv", "My quiz,,\n\nquestion,answer,\nHow many?,0012,\n,,\nWho?,Olga,"),
        ("a.csv", "input,output\nHow many?,0012\nWho?,Olga"),
        ("a.jsonl", "\r\n\r\n".join(json.dumps({"question": q, "answers": [a]}) for q, a in PAIRS).encode("utf-8-sig")),
        ("a.json", [{"instruction": q, "input": "", "output": a} for q, a in PAIRS]),
        ("a.json", {"summary": "Notes", "qa_pairs": [{"Question": q, "Answer": a} for q, a in PAIRS]}),
        ("a.json", [{"question": q, "answers": {"text": [a], "answer_start": [0]}} for q, a in PAIRS]),
        (
            "a.json",
            {"data": [{"paragraphs": [{"qas": [{"question": q, "answers": [{"text": a}]} for q, a in PAIRS]}]}]},
        ),
        ("a.json", [{"conversations": [{"from": "human", "value": q}, {"from": "gpt", "value": a}]} for q, a in PAIRS]),
        (
            "a.jsonl",
            {
                "messages": [
                    {"role": "system", "content": "Be brief."},
                    {"role": "user", "content": [{"type": "text", "text": "How many?"}]},
                    {"role": "assistant", "content": "0012"},
                    {"role": "user", "content": "Who?"},
                    {"role": "assistant", "content": "Olga"},
                ]
            },
        ),
    ],
)
def test_layouts_of_other_tools(read, name, content):
    assert [(question.text, *question.accepted_answers) for question in read(name, content)] == PAIRS


def test_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Quiz",), ("Question", "Answer"), PAIRS[0], (), PAIRS[1]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert [(question.text, question.answer) for question in read_question_set(tmp_path / "a.xlsx")] == PAIRS


def test_alpaca_input_completes_the_instruction(read):
    (question,) = read("a.json", [{"instruction": "Who owns it?", "input": "The shed", "output": "Bo"}])
    assert question.text == "Who owns it?\n\nThe shed"


def test_split_synonyms(read):
    rows = "".join(f"Q{name}?,A,{name}\n" for name in ("validation", "dev", "Exam", "test", ""))
    splits = [question.split for question in read("a.csv", f"question,answer,split\n{rows}")]
    assert splits == ["check", "check", "exam", "exam", "train"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "question,answer\nWho?,Olga\nWhen?,\n", "Line 3 .* no answer"),
        ("a.csv", 'question,answer\n"Two\nlines?",Yes\nRent?,£1,140\n', "line 4 has more cells"),
        ("a.csv", "question,answer,split\nWho?,Olga,exma\n", "Line 2 .* unknown split 'exma'"),
        ("a.csv", "Who?,Olga\nWhen?,May\n", "no question.* header"),
        ("a.jsonl", '{"question": "A?", "answer": 1}\n{oops', "line 2 is not JSON"),
        ("a.json", [{"messages": [{"role": "user", "content": "Who?"}]}], "Item 1 .* no answer"),
        ("a.json", [["Who?", "Olga"]], "item 1 is not a JSON object"),
        ("a.parquet", "oops", "damaged"),
    ],
)
def test_invalid_set_is_refused_with_its_location(read, name, content, cause):
    with pytest.raises(PitError, match=cause):
        read(name, content)


def test_merge_counts_what_it_stores():
    known, old = Question(text="Known?", answer="Yes"), Question(text="Who teaches C?", answer="Al")
    incoming = [
        known,
        *(Question(text=f"Who teaches {name}?", answer="Bo") for name in ("C", "C++", "C#")),
        Question(text="who teaches c#", answer="Bo Lind", split="exam"),
    ]
    merged, count = merge_questions([old], [old, known], incoming)
    assert count == len(merged) == 3
    assert [question.accepted_answers for question in merged] == [["Bo"], ["Bo"], ["Bo", "Bo Lind"]]
    assert merged[-1].split == "exam"
    assert merge_questions(merged, [*merged, known], incoming) == (merged, 0)
