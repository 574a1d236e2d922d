"""Builders of Office and OpenDocument files for the readers' tests."""

import io
import zipfile

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


def serialize(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_zip(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)
    return buffer.getvalue()


def build_odf(kind, body, styles=""):
    """Build an OpenDocument file of the `kind` "text", "spreadsheet" or "presentation"."""
    names = {name: name for name in ("office", "text", "table", "style", "presentation")} | {"draw": "drawing"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return build_zip({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def build_docx(*paragraphs):
    """Build a Word file from the XML content of each paragraph."""
    document = docx.Document()
    for content in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {nsdecls('w')}>{content}</w:p>"))
    return serialize(document)


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_epub(body, stylesheet=""):
    return build_zip(
        {
            "META-INF/container.xml": "<container><rootfile full-path='a/book.opf'/></container>",
            "a/book.opf": "<package><item id='x' href='x.xhtml'/><itemref idref='x'/></package>",
            "a/x.xhtml": f"<html><head><title/><link href='../s.css'/></head><body>{body}</body></html>",
            "s.css": stylesheet,
        }
    )
