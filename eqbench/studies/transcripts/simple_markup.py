"""Shortcuts for the Markdown that most messages keep to: paragraphs, headings, flat lists, bold and italics.

They give the very HTML that markdown-it does, in a fraction of its time, and leave to it what they are not sure of.
"""

import re
from collections.abc import Callable

from markdown_it.common.utils import escapeHtml

_ANY_MARK = re.compile(r"[*_~`\\\n]")
# Code, struck text, escapes, underscores and indented lines.
_OTHER_MARK = re.compile(r"[_~`\\\n](?!(?<=\n)[^ \t])")
# Stars around some words, with a space before them, and a space or punctuation after.
_EMPHASIS = re.compile(r"\*(?<![^ \n]\*)(\*?)([^*\s](?:[^*\n]*[^*\s])?)\*\1(?![^ \n.,:;!?)'&”—-])")
_SPACES = " \t"
# What may be a table or a fence, and the characters that the parser replaces.
_OTHER_BLOCKS = ("|", "```", "~~~", "\r", "\x00")
# A line that starts no block of its own.
_LINE = r"\*{0,2}[^\s\d#>*+=_-].*+"
_BLOCK = re.compile(
    rf"""\n*+(?:
        \#{{1,6}}[ ](?P<heading>{_LINE}(?<![\s#]))
        | (?P<rule>---)(?=\n|\Z)
        | (?P<paragraph>{_LINE}(?:\n{_LINE})*+) (?=\n\n|\n?\Z|\n(?:(?:[-*]|1\.|\#{{1,6}})[ ]{_LINE}))
        | (?P<list>(?P<bullet>[-*])[ ]{_LINE}(?:\n++(?P=bullet)[ ]{_LINE})*+ | (?:\n*+[1-9][0-9]?\.[ ]{_LINE})++)
            (?=\n*+\Z|\n\n++(?:{_LINE}|\#|---))
    )""",
    re.VERBOSE,
)


def inline(text: str) -> str | None:
    """Renders a paragraph's content, or returns None if that takes the parser."""
    html = escapeHtml(text)
    if not _ANY_MARK.search(text):
        return html
    html = _EMPHASIS.sub(_emphasized, html)
    if "*" in html or _OTHER_MARK.search(text):
        return None
    *lines, last = html.split("\n")
    return "<br>\n".join([*(line.rstrip(" ") for line in lines), last])


def _emphasized(found: re.Match[str]) -> str:
    return f"<strong>{found[2]}</strong>" if found[1] else f"<em>{found[2]}</em>"


def leading_blocks(markdown: str, content: Callable[[str], str]) -> tuple[str, str]:
    """Returns the HTML of the simple blocks at the start, and the Markdown after them. `content` fills a block."""
    if any(mark in markdown for mark in _OTHER_BLOCKS):
        return "", markdown
    html, position = "", 0
    while block := _BLOCK.match(markdown, position):
        if block["paragraph"]:
            html += f"<p>{content(block['paragraph'].rstrip(_SPACES))}</p>\n"
        elif block["heading"]:
            html += f'<p class="heading">{content(block["heading"])}</p>\n'
        else:
            html += _list(block["list"], content) if block["list"] else "<hr>\n"
        position = block.end()
    return html, markdown[position:].lstrip("\n")


def _list(markdown: str, content: Callable[[str], str]) -> str:
    # A blank line between any two items makes a paragraph of each.
    wrapper = "\n<p>{}</p>\n" if "\n\n" in markdown else "{}"
    lines = (line.rstrip(_SPACES).split(" ", 1) for line in markdown.split("\n") if line)
    items = [(marker.removesuffix("."), wrapper.format(content(text))) for marker, text in lines]
    if not (first := items[0][0]).isdigit():
        return "<ul>\n{}</ul>\n".format("".join(f"<li>{html}</li>\n" for _, html in items))
    start = "" if first == "1" else f' start="{first}"'
    return "<ol{}>\n{}</ol>\n".format(start, "".join(f'<li value="{number}">{html}</li>\n' for number, html in items))
