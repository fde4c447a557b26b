"""Markdown as safe HTML. Raw HTML, links and images stay visible as the text that they are."""

import re

from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# "reference" would swallow lines like "[pause]: ...", and "entity" would change what was written.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", "entity"])
# Applied to the renderer's output, where every < that came from the text is escaped.
_REWRITES = (
    (re.compile(r"<h[1-6]>"), '<p class="heading">'),
    (re.compile(r"</h[1-6]>"), "</p>"),
    (re.compile(r'<(t[hd]) style="[^"]*">'), r"<\1>"),
    (re.compile(r'<code class="[^"]*">'), "<code>"),
    (re.compile(r"<table>"), '<table tabindex="0">'),
)


def render(markdown: str) -> SafeString:
    html: str = _MARKDOWN.render(markdown)
    for pattern, replacement in _REWRITES:
        html = pattern.sub(replacement, html)
    return mark_safe(html)
