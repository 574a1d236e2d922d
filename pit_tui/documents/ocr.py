"""Optical character recognition with the Tesseract program."""

import io
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from statistics import fmean

lazy from PIL import Image

from pit_tui.documents.blocks import UnreadableError

MIN_PAGE_CONFIDENCE = 80
_TIMEOUT_SECONDS = 120
_MAX_DEFAULT_LANGUAGES = 3
_INSTALL_COMMANDS = {"darwin": "brew install tesseract", "win32": "winget install UB-Mannheim.TesseractOCR"}


@dataclass(frozen=True)
class RecognizedWord:
    """A word with its bounding box in pixels, and a confidence from 0 to 100."""

    text: str
    line_id: tuple[int, ...]
    left: int
    top: int
    width: int
    height: int
    confidence: float


def find_tesseract() -> str | None:
    """Return the path of the Tesseract program. Its Windows installer does not extend PATH."""
    return shutil.which("tesseract") or shutil.which(r"C:\Program Files\Tesseract-OCR\tesseract.exe")


def get_install_command() -> str:
    return _INSTALL_COMMANDS.get(sys.platform, "sudo apt install tesseract-ocr")


def recognize_words(image: Image.Image) -> list[RecognizedWord]:
    """Return the words in `image`, in reading order. A page that is sideways or upside down is rotated first."""
    words = _recognize_upright(image)
    if words and compute_confidence(words) < MIN_PAGE_CONFIDENCE:
        orientation = re.search(r"Rotate: ([1-9]\d+)", _run_tesseract(image, "--psm", "0").stdout)
        if orientation:
            rotated = _recognize_upright(image.rotate(-int(orientation[1]), expand=True))
            return max(words, rotated, key=compute_confidence)
    return words


def compute_confidence(words: list[RecognizedWord]) -> float:
    """Return the mean confidence per character, or 0 if there are no words or they run vertically."""
    if sum(word.width - word.height for word in words) <= 0:
        return 0
    return fmean([word.confidence for word in words], [len(word.text) for word in words])


def _recognize_upright(image: Image.Image) -> list[RecognizedWord]:
    languages = os.environ.get("PIT_OCR_LANGUAGES") or _get_default_languages()
    result = _run_tesseract(image, "-l", languages, "-c", "tessedit_create_tsv=1")
    if result.returncode:
        remedy = f"Install its data for the languages {languages!r}, or set PIT_OCR_LANGUAGES."
        raise UnreadableError(f"Tesseract failed with exit status {result.returncode}", remedy)
    # The columns are level, page, block, paragraph, line, word, left, top, width, height, confidence and text.
    rows = (line.split("\t") for line in result.stdout.splitlines()[1:])
    return [
        RecognizedWord(
            row[11].strip(),
            tuple(map(int, row[2:5])),
            int(row[6]),
            int(row[7]),
            int(row[8]),
            int(row[9]),
            float(row[10]),
        )
        for row in rows
        if len(row) == 12 and row[11].strip()
    ]


@cache
def _get_default_languages() -> str:
    """Return the installed languages, or English if there are many: each one slows recognition."""
    listing = subprocess.run([find_tesseract() or "", "--list-langs"], capture_output=True, text=True, check=False)
    languages = sorted(set(listing.stdout.splitlines()[1:]) - {"osd", "snum", "equ"})
    return "+".join(languages) if 0 < len(languages) <= _MAX_DEFAULT_LANGUAGES else "eng"


def _run_tesseract(image: Image.Image, *options: str) -> subprocess.CompletedProcess[str]:
    image.save(buffer := io.BytesIO(), "PPM")
    command = [find_tesseract() or "", "stdin", "stdout", *options]
    try:
        # Pages run in parallel, which is faster than Tesseract's own threads.
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        result = subprocess.run(
            command,
            input=buffer.getvalue(),
            capture_output=True,
            env=environment,
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"OCR of one page took over {_TIMEOUT_SECONDS} s", "Scan it at 300 dpi.") from None
    return subprocess.CompletedProcess(command, result.returncode, result.stdout.decode(errors="replace"))
