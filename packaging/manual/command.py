"""What the command says about itself. Its --help is printed from the tables that parse its flags."""

import re
import subprocess
from dataclasses import dataclass, field


@dataclass
class Flag:
    name: str  # with its dashes
    value: str  # such as SIZE or text|json; empty for a switch
    help: str

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass
class Help:
    usage: str
    paragraphs: list[str] = field(default_factory=list)
    groups: dict[str, list[Flag]] = field(default_factory=dict)


@dataclass
class Command:
    name: str
    operand: str
    summary: str
    help: Help

    @property
    def flags(self) -> list[Flag]:
        return [flag for group in self.help.groups.values() for flag in group] + COMMON_FLAGS


@dataclass
class Program:
    version: str
    help: Help
    commands: list[Command]


COMMON_FLAGS = [Flag("--help", "", "Print the help"), Flag("--version", "", "Print the version")]


def output_of(*words: str) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def parse_flag(row: str) -> Flag:
    match = re.fullmatch(r"(--\S+) ('[^']*'|\S*)\s+(.+)", row, re.DOTALL)
    if not match:
        raise ValueError(f"this is not a flag with its help: {row}")
    return Flag(match[1], match[2], " ".join(match[3].split()))


def parse_help(text: str) -> Help:
    usage, *blocks = text.split("\n\n")
    result = Help(usage.removeprefix("Usage: "))
    for block in blocks:
        title, *rows = re.split(r"\n  (?=\S)", block)
        if not rows:
            result.paragraphs.append(block)
        elif title != "Commands:":
            result.groups[title.removesuffix(":")] = [parse_flag(row) for row in rows]
    return result


def describe(path: str) -> Program:
    text = output_of(path, "--help")
    commands = [
        Command(name, operand, summary, parse_help(output_of(path, name, "--help")))
        for name, operand, summary in re.findall(r"^  (\w+) +(\S+) +(.+)", text, re.MULTILINE)
    ]
    return Program(output_of(path, "--version"), parse_help(text), commands)
