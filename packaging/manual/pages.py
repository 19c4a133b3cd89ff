"""Manual pages, in roff."""

import re
from dataclasses import dataclass

from command import COMMON_FLAGS, Command, Flag, Help, Program
from header import Passage

GUIDES = "The guides are in share/doc/offloop/docs, under the prefix that offloop is installed in."


def escape(text: str) -> str:
    for letter, name in {"\\": "\\e", "-": "\\-", "'": "\\(aq", "^": "\\(ha", "~": "\\(ti"}.items():
        text = text.replace(letter, name)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def prose(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"\\fB\1\\fR", escape(text))


def example(code: str) -> str:
    return f".EX\n{escape(code)}\n.EE"


def paragraphs(texts: list[str]) -> str:
    return "\n.PP\n".join(example(text) if text.startswith(" ") else prose(text) for text in texts)


@dataclass
class Page:
    name: str
    section: int
    summary: str
    parts: dict[str, str]  # roff, by heading

    def render(self, version: str, date: str, manual: list["Page"]) -> str:
        others = [f".BR {escape(each.name)} ({each.section})" for each in manual if each is not self]
        parts = {
            "Name": escape(f"{self.name} - {self.summary[0].lower()}{self.summary[1:]}"),
            **self.parts,
            "See also": ",\n".join(others) + f"\n.PP\n{GUIDES}",
        }
        title = f'.TH {escape(self.name.upper())} {self.section} {date} "{version}"'
        sections = [f".SH {heading.upper()}\n{text}" for heading, text in parts.items() if text]
        return "\n".join([".nr HY 0", title, ".ad l", *sections])


def flag_list(flags: list[Flag]) -> str:
    def tag(flag: Flag) -> str:
        value = f" \\fI{escape(flag.value)}\\fR" if flag.value else ""
        return f"\\fB{escape(flag.name)}\\fR{value}"

    return "\n".join(f".TP\n{tag(flag)}\n{prose(flag.help)}" for flag in flags)


def synopsis(help: Help) -> str:
    return re.sub(r"^([a-z ]+) ", r"\\fB\1\\fR ", escape(help.usage))


def main_page(program: Program) -> Page:
    summary, *notes = program.help.paragraphs
    commands = "\n".join(
        f".TP\n\\fB{each.name}\\fR \\fI{each.operand}\\fR\n{prose(each.summary)}"
        for each in program.commands
    )
    parts = {
        "Synopsis": synopsis(program.help),
        "Description": paragraphs([summary, *notes]),
        "Commands": commands,
        "Options": flag_list(COMMON_FLAGS),
    }
    return Page("offloop", 1, summary.rstrip("."), parts)


def command_page(command: Command) -> Page:
    description, *notes = command.help.paragraphs
    groups = [f".SS {title}\n{flag_list(flags)}" for title, flags in command.help.groups.items()]
    parts = {
        "Synopsis": synopsis(command.help),
        "Description": prose(description),
        "Options": "\n".join(["Defaults are in brackets.", *groups]),
        "Notes": paragraphs([line for note in notes for line in re.split(r"(?<=\.)\n", note)]),
    }
    return Page(f"offloop-{command.name}", 1, command.summary, parts)


def function_entry(passage: Passage) -> str:
    tags = [
        escape(prototype).replace(f"{name}(", f"\\fB{name}\\fR(") + ";"
        for name, prototype in passage.functions.items()
    ]
    text = f"\n.RS\n{prose(passage.comment)}\n.RE" if passage.comment else ""
    return "\n.br\n".join(tags) + text


def type_entry(passage: Passage) -> str:
    code = f".RS 4\n{example(passage.code)}\n.RE"
    return f"{prose(passage.comment)}\n{code}" if passage.comment else code


def header_page(name: str, include: str, opening: str, passages: list[Passage]) -> Page:
    functions = [function_entry(each) for each in passages if each.functions]
    types = [type_entry(each) for each in passages if not each.functions]
    parts = {
        "Synopsis": f".B #include <{include}>",
        "Description": paragraphs(opening.split("\n\n")),
        "Functions": "\n.PP\n".join(functions),
        "Types and macros": "\n.PP\n".join(types),
    }
    return Page(name, 3, opening.split(".")[0], parts)
