"""Normalization of PowerPoint's XML format (ECMA-376 part 1, sections 19 and 21)."""

import posixpath
import re

from pit_tui.documents.formats.archive import Element, Package, remove_element
from pit_tui.documents.typography import decode_symbols, format_run

_SHAPES = ("{*}sp", "{*}grpSp", "{*}graphicFrame")
_MARGIN_PLACEHOLDERS = ("sldNum", "dt", "ftr", "hdr")


def normalize_pptx(package: Package) -> bool:
    """Rewrite the text in `package` as a slide show presents it. Return whether a slide or shape was hidden."""
    has_hidden_content = False
    for name in package.find_names(r"ppt/slides/[^/]+\.xml"):
        targets = [
            posixpath.basename(relationship.get("Target"))
            for root in package.parse_parts(re.escape(f"ppt/slides/_rels/{posixpath.basename(name)}.rels"))
            for relationship in root
            if relationship.get("Type").endswith("/notesSlide")
        ]
        roots = package.parse_parts(
            "|".join(map(re.escape, [name, *(f"ppt/notesSlides/{target}" for target in targets)]))
        )
        is_hidden_slide = any(root.get("show") in ("0", "false") for root in roots)
        for root in roots:
            for shape in list(root.iter(*_SHAPES)):
                is_hidden = is_hidden_slide or any(
                    node.get("hidden") in ("1", "true") for node in shape.iterfind("*/{*}cNvPr")
                )
                has_hidden_content |= is_hidden
                if is_hidden or any(
                    node.get("type") in _MARGIN_PLACEHOLDERS for node in shape.iterfind("*/{*}nvPr/{*}ph")
                ):
                    remove_element(shape)
            for run in root.iter("{*}r"):
                _normalize_run(run)
    return has_hidden_content


def _normalize_run(run: Element) -> None:
    properties, text = run.find("{*}rPr"), run.find("{*}t")
    if properties is not None and text is not None:
        fonts = {font.tag.rpartition("}")[2]: font.get("typeface", "") for font in properties}
        content = decode_symbols(text.text or "", fonts.get("sym", ""), private_use_only=True)
        font = fonts.get("latin", "") if content == text.text else ""
        text.text = format_run(content, font, float(properties.get("baseline", "0").rstrip("%")))
