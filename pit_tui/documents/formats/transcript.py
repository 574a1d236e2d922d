"""WebVTT and SubRip transcripts."""

import re
from collections.abc import Iterator
from dataclasses import replace

import webvtt

from pit_tui.documents.blocks import Block, Paragraph, ReadWarning
from pit_tui.documents.cleaning import ends_sentence
from pit_tui.documents.formats.decoding import decode_text

_SPEAKER_LABEL = re.compile(r"(?:- |>> )?\[?([^\W\d_a-z][\w.'’-]*(?: [^\W_a-z][\w.'’-]*){0,3})\]?: ")
_VOICE_START = re.compile(r"(?=<v[ .])")
_NON_SPEECH = re.compile(r"\{\\[^}]*\}|^\[[^\]]*\]$")
_TARGET_PARAGRAPH_LENGTH = 400
_MAX_PARAGRAPH_LENGTH = 600


def read_blocks(data: bytes) -> Iterator[Block]:
    text = decode_text(data).strip()
    captions = webvtt.from_string(text, format="vtt" if text.startswith("WEBVTT") else "srt")
    if (missing_count := len(re.findall(r"^[\d:.,]+ *-->.*\n *\S", text, re.M)) - len(captions)) > 0:
        yield ReadWarning(f"{missing_count} captions have a malformed timestamp, and were left out.")
    paragraph: Paragraph | None = None
    for speaker, line, location in _iterate_lines(captions):
        if paragraph and speaker in ("", paragraph.author) and not _is_complete(paragraph.text):
            paragraph = replace(paragraph, text=f"{paragraph.text} {line}")
            continue
        if paragraph:
            yield paragraph
        paragraph = Paragraph(f"{speaker}: {line}" if speaker else line, location, author=speaker)
    if paragraph:
        yield paragraph


def _is_complete(text: str) -> bool:
    # Automatic captions have no punctuation.
    return len(text) > (_TARGET_PARAGRAPH_LENGTH if ends_sentence(text) else _MAX_PARAGRAPH_LENGTH)


def _iterate_lines(captions: webvtt.WebVTT) -> Iterator[tuple[str, str, str]]:
    """Yield the speaker (or ""), text and start time of each line, without the repeats of scrolling captions."""
    previous = ("", "")
    for caption in captions.captions:
        for raw_text in _VOICE_START.split(caption.raw_text):
            part = webvtt.Caption()
            part.raw_text = raw_text
            for index, raw_line in enumerate(part.text.split("\n")):
                speaker, line = part.voice or "", _NON_SPEECH.sub("", raw_line.strip())
                if not speaker and (label := _SPEAKER_LABEL.match(line)):
                    speaker, line = label[1], line[label.end() :]
                if line and (index or (speaker, line) != previous):
                    previous = speaker, line
                    yield speaker, line, caption.start.partition(".")[0]
