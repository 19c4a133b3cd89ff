"""A public header, as its opening comment and its commented declarations."""

import re
from dataclasses import dataclass

COMMENT = re.compile(r"/\*(.*?)\*/\n?", re.DOTALL)
# A comment at the start of a line, and the code up to the next one or to an empty line at the top level.
PASSAGE = re.compile(r"^(/\*.*?\*/\n)?(.*?)(?=^/\*|\n\n(?=\S)|\Z)", re.DOTALL | re.MULTILINE)
PROTOTYPE = re.compile(r"(?:OL_EXPORT|static inline) ([^;{(]*?(ol_\w+)\([^)]*\))")
PLUMBING = re.compile(r"#(if|endif|include|define OL_EXPORT)")


@dataclass
class Passage:
    comment: str
    code: str
    functions: dict[str, str]  # each one's prototype, by name


def text_of(comment: str) -> str:
    return re.sub(r"^ \*( |$)", "", COMMENT.sub(r"\1", comment), flags=re.MULTILINE).strip()


def read(source: str) -> tuple[str, list[Passage]]:
    opening, *rest = [(text_of(comment), code.strip()) for comment, code in PASSAGE.findall(source)]
    passages: list[Passage] = []
    seen: set[str] = set()
    for comment, code in rest:
        functions = {name: " ".join(text.split()) for text, name in PROTOTYPE.findall(code)}
        is_repeated = functions and seen.issuperset(functions)
        if code and not PLUMBING.match(code) and not is_repeated:
            passages.append(Passage(comment, code, functions))
        seen.update(functions)
    return opening[0], passages
