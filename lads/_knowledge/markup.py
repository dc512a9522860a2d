"""Markdown and reStructuredText, stripped of what only a site generator needs."""

import re

_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?=[\w#])(.*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title[ \t]*[:=](.+)$", re.MULTILINE)
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|\{\{< *(comment|mermaid) *>\}\}(?:(?!\{\{< *\1).)*?\{\{< */ *\1 *>\}\}", re.DOTALL
)
_CODE = re.compile(
    r"\{\{< *(highlight|tab(?= [^{}]{0,200}codelang=))[^{}]{0,200}>\}\}((?:(?!\{\{< *\1).)*?)\{\{< */ *\1 *>\}\}",
    re.DOTALL,
)
_SHORTCODE = re.compile(r"\{\{[<%]\s{0,9}(/?[\w-]{0,40})([^{}]{0,600}?)[>%]\}\}")
_LINK = re.compile(r"!?\[([^\[\]]{0,300})\]\([^()\s]{0,500}\)")
_RST_ROLE = re.compile(r":[\w:]{1,20}:`~?([^`<]{1,200}?)(?: ?<[^`>]{1,300}>)?`")
_RST_LINK = re.compile(r"`([^`<]{1,200}?)\s<[^`>]{1,500}>`__?")
_RST_DIRECTIVE = re.compile(r"^[ \t]*\.\. (?:_.*|[\w:-]+::.*)$", re.MULTILINE)
_HEADINGS = {"whatsnext": "What's next", "prerequisites": "Before you begin", "seealso": "See also"}


def plain_markdown(text: str) -> tuple[str, str]:
    """The title in the front matter, if any, and the body."""
    title = ""
    if front := _FRONT_MATTER.match(text):
        named = _TITLE.search(front[2])
        title, text = named[1].strip(" \t\"'>|") if named else "", text[front.end() :]
    fenced = _CODE.sub(lambda code: "\n```\n" + code[2].strip("\n") + "\n```\n", _HIDDEN.sub("", text))
    return title, _LINK.sub(r"\1", _SHORTCODE.sub(_expanded, fenced))


def plain_rst(text: str) -> str:
    return _RST_DIRECTIVE.sub("", _RST_LINK.sub(r"\1", _RST_ROLE.sub(r"\1", text)))


def _expanded(shortcode: re.Match[str]) -> str:
    """A Hugo shortcode's words, where it stands for some."""
    name, arguments = shortcode[1], dict(re.findall(r'(\w+)="([^"]*)"', shortcode[2]))
    if name == "heading":
        key = shortcode[2].strip(' "')
        return _HEADINGS.get(key, key.capitalize())
    if name in ("note", "caution", "warning"):
        return f"{name.capitalize()}:"
    return str(arguments.get("text") or arguments.get("term_id", "")) if name == "glossary_tooltip" else ""
