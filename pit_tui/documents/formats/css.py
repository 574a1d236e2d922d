"""The part of CSS that decides which text is visible, and what it means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from lxml.html import HtmlElement
lazy import cssselect
lazy import tinycss2

type Style = dict[str, str]

_PROPERTIES = "display visibility opacity font-size height max-height overflow mso-hide font-family vertical-align"
_DECLARATION = re.compile(
    rf"(?:^|;)\s*({_PROPERTIES.replace(' ', '|')}|text-decoration)(?:-line)?"
    r"\s*:\s*([^;!]*?)\s*(!\s*important\s*)?(?=;|$)"
)
_SIGNIFICANT = re.compile(
    r"display\s*:\s*none|hidden|(?:opacity|size)\s*:\s*0|super|\bsub\b|line-through|mso-hide|symbol|dings", re.I
)
_ZERO = re.compile(r"0*\.?0+[a-z%]*")
_INLINE_SPECIFICITY = (1_000, 0, 0)


def compute_styles(page: HtmlElement, stylesheets: Iterable[str]) -> dict[HtmlElement, Style]:
    """Return the cascaded values of `_PROPERTIES`, for each element of `page` that has any. None is inherited."""
    rules = [rule for sheet in stylesheets if _SIGNIFICANT.search(sheet) for rule in _parse_rules(sheet)]
    matches: dict[HtmlElement, list[tuple[tuple[int, ...], str]]] = defaultdict(list)
    class_names = {name for value in page.xpath("//@class") for name in value.split()}
    for selectors, declarations in rules:
        for specificity, element in _select_elements(page, selectors, class_names):
            matches[element].append((specificity, declarations))
    for element in page.xpath("//*[@style]"):
        matches[element].append((_INLINE_SPECIFICITY, element.get("style").lower()))
    styles = {}
    for element, blocks in matches.items():
        values = [
            ((bool(important), specificity), name, value)
            for specificity, declarations in blocks
            for name, value, important in _DECLARATION.findall(declarations)
        ]
        styles[element] = {name: value for _, name, value in sorted(values, key=lambda entry: entry[0])}
    return styles


def is_hidden(element: HtmlElement, styles: dict[HtmlElement, Style]) -> bool:
    style = styles[element]
    zeros = {name for name, value in style.items() if _ZERO.fullmatch(value)}
    # Mail templates set a font size of 0 on containers, and a real one on the text inside.
    has_no_size = "font-size" in zeros and not any(
        "font-size" in styles.get(child, ()) for child in element.iterdescendants()
    )
    return (
        style.get("display") == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or style.get("mso-hide") == "all"
        or "opacity" in zeros
        or (style.get("overflow") == "hidden" and not zeros.isdisjoint(("height", "max-height")))
        or has_no_size
    )


def _parse_rules(stylesheet: str | list[object]) -> Iterator[tuple[str, str]]:
    """Yield the selectors and declarations of the relevant rules that apply on a wide screen."""
    for rule in tinycss2.parse_stylesheet(stylesheet, skip_comments=True, skip_whitespace=True):
        if rule.type == "qualified-rule":
            if _DECLARATION.search(declarations := tinycss2.serialize(rule.content).lower()):
                yield tinycss2.serialize(rule.prelude), declarations
        elif rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer") and rule.content:
            is_conditional = re.search("print|max-|<|prefers|amzn", tinycss2.serialize(rule.prelude))
            yield from () if is_conditional else _parse_rules(rule.content)


def _select_elements(
    page: HtmlElement, selectors: str, class_names: set[str]
) -> Iterator[tuple[tuple[int, ...], HtmlElement]]:
    # Most rules of a framework name classes that the page lacks, and evaluating each one scans the whole tree.
    if not any(
        class_names.issuperset(re.findall(r"\.([\w-]+)", part.partition(":")[0])) for part in selectors.split(",")
    ):
        return
    try:
        for selector in cssselect.parse(selectors):
            if not selector.pseudo_element:
                for element in page.xpath(cssselect.HTMLTranslator().selector_to_xpath(selector)):
                    yield selector.specificity(), element
    except cssselect.SelectorError:
        return  # as a browser ignores a rule that it can't parse
