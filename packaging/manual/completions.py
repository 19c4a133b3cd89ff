"""Completions for bash, zsh and fish."""

from shlex import quote
from typing import Sequence, Union

from command import COMMON_FLAGS, Command, Flag, Program


def names(items: Sequence[Union[Flag, Command]]) -> str:
    return " ".join(item.name for item in items)


def bash_reply(flag: Flag) -> str:
    if flag.choices:
        return f"offer={quote(' '.join(flag.choices))}"
    return {"DIR": "compopt -o dirnames", "FILE": "compopt -o default"}.get(flag.value, ":")


def bash(program: Program) -> str:
    values = [
        f"    {command.name}:{flag.name}:*) {bash_reply(flag)} ;;"
        for command in program.commands
        for flag in command.flags
        if flag.value
    ]
    flags = [f"    {each.name}:*:-*) offer='{names(each.flags)}' ;;" for each in program.commands]
    return "\n".join(
        [
            "_offloop() {",
            "  local word=$2 previous=$3 offer=",
            "  # bash splits --flag=value into three words.",
            "  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}",
            "  if ((COMP_CWORD == 1)); then",
            f"    offer='{names(program.commands)} {names(COMMON_FLAGS)}'",
            "  else",
            "    case ${COMP_WORDS[1]}:$previous:$word in",
            *values,
            *flags,
            "    *) compopt -o default ;;",
            "    esac",
            "  fi",
            '  mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$word")',
            "}",
            "complete -F _offloop offloop",
        ]
    )


def zsh_escape(text: str) -> str:
    return "".join("\\" + letter if letter in "\\[]:" else letter for letter in text)


def zsh_flag(flag: Flag) -> str:
    if not flag.value:
        return quote(f"{flag.name}[{zsh_escape(flag.help)}]")
    action = {"DIR": "_files -/", "FILE": "_files"}.get(flag.value, " ")
    if flag.choices:
        action = f"({' '.join(flag.choices)})"
    return quote(f"*{flag.name}=[{zsh_escape(flag.help)}]:{zsh_escape(flag.value)}:{action}")


def zsh(program: Program) -> str:
    commands = " ".join(quote(f"{each.name}:{each.summary}") for each in program.commands)
    lines = [
        "#compdef offloop",
        "if ((CURRENT == 2)); then",
        f"  local -a commands=({commands})",
        f"  _arguments {' '.join(map(zsh_flag, COMMON_FLAGS))} '1: :{{_describe command commands}}'",
        "  return",
        "fi",
        "shift words",
        "((CURRENT--))",
        "case $words[1] in",
    ]
    for command in program.commands:
        operand = quote(f"{'*' if command.operand.endswith('...') else '1'}:{command.operand}:_files")
        specs = " \\\n    ".join([*map(zsh_flag, command.flags), operand])
        lines += [f"{command.name})", f"  _arguments -S {specs}", "  ;;"]
    return "\n".join([*lines, "esac"])


def fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def fish_flag(flag: Flag) -> str:
    value = {"": "", "DIR": " -x -a '(__fish_complete_directories)'", "FILE": " -r -F"}.get(
        flag.value, f" -x -a '{' '.join(flag.choices)}'" if flag.choices else " -x"
    )
    return f"-l {flag.name.removeprefix('--')}{value} -d {fish_quote(flag.help)}"


def fish(program: Program) -> str:
    first = "complete -c offloop -n __fish_use_subcommand"
    lines = [f"{first} {fish_flag(flag)}" for flag in COMMON_FLAGS]
    for command in program.commands:
        lines.append(f"{first} -f -a {command.name} -d {fish_quote(command.summary)}")
        inside = f"complete -c offloop -n 'contains -- {command.name} (commandline -opc)[2]'"
        lines += [f"{inside} {fish_flag(flag)}" for flag in command.flags]
    return "\n".join(lines)
