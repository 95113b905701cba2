"""Proofs of payment as A4 pages."""

import datetime as dt
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

import font_roboto
from anyascii import anyascii
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from absa_bridge.reports.proof import Advice

_MARGIN, _LABELS = 64, 150
_WIDTH = A4[0] - 2 * _MARGIN
# So that the longest name cannot push the rest off the page.
_LONGEST = 300
_INK, _GREY, _RULE = HexColor("#1B2530"), HexColor("#5A6675"), HexColor("#D5DAE0")
_TITLE = ParagraphStyle("title", fontName="RobotoBold", fontSize=22, leading=28, textColor=_INK)
_VALUE = ParagraphStyle("value", fontName="Roboto", fontSize=11, leading=15, textColor=_INK)
_LABEL = ParagraphStyle("label", _VALUE, textColor=_GREY)
_NOTE = ParagraphStyle("note", _LABEL, fontSize=9.5, leading=14)


def write_pdf(advices: Iterable[Advice], path: Path, now: dt.datetime) -> None:
    """A page for each."""
    canvas = Canvas(str(path), pagesize=A4)
    for advice in advices:
        canvas.setTitle(advice.title)
        canvas.setAuthor(advice.issuer)
        _draw(canvas, advice, now)
        canvas.showPage()
    canvas.save()


def _draw(canvas: Canvas, advice: Advice, now: dt.datetime) -> None:
    canvas.setStrokeColor(_RULE)
    top = _put(canvas, advice.issuer, _LABEL, A4[1] - _MARGIN) - 4
    top = _put(canvas, advice.title, _TITLE, top) - 32
    top = _put(canvas, "Amount", _LABEL, top)
    top = _put(canvas, advice.amount, _TITLE, top) - 20
    for label, value in advice.facts:
        canvas.line(_MARGIN, top, _MARGIN + _WIDTH, top)
        _put(canvas, label, _LABEL, top - 9)
        top = _put(canvas, value, _VALUE, top - 9, _LABELS) - 9
    canvas.line(_MARGIN, top, _MARGIN + _WIDTH, top)
    top -= 16
    for note in (*advice.notes, f"As our records stood on {now:%Y-%m-%d} at {now:%H:%M}."):
        top = _put(canvas, note, _NOTE, top - 8)


def _put(canvas: Canvas, text: str, style: ParagraphStyle, top: float, indent: float = 0) -> float:
    """Returns where the text ends. A letter that the font lacks is spelt in Latin ones."""
    letters = _letters()
    printable = "".join(one if ord(one) in letters else anyascii(one) for one in text)
    paragraph = Paragraph(escape(printable[:_LONGEST]), style)
    _, height = paragraph.wrap(_WIDTH - indent, top)
    paragraph.drawOn(canvas, _MARGIN + indent, top - height)
    return top - height


@cache
def _letters() -> frozenset[int]:
    """Loads the fonts, which are embedded because a PDF reader's own have few accents."""
    fonts = [TTFont(name, font_roboto.font_files[name]) for name in ("Roboto", "RobotoBold")]
    for font in fonts:
        registerFont(font)
    return frozenset(fonts[0].face.charToGlyph)
