"""Usage: generate.py PATH/offloop INCLUDE_FOLDER OUTPUT_FOLDER

Writes the manual pages and the shell completions, from the command's --help and from the headers.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import command
import completions
import header
import pages

HEADERS = {"offloop": "offloop.h", "offloop-module": "offloop/module.h"}


def generate(program: command.Program, include_folder: Path) -> dict[str, str]:
    files = {
        "bash-completion/completions/offloop": completions.bash(program),
        "zsh/_offloop": completions.zsh(program),
        "fish/vendor_completions.d/offloop.fish": completions.fish(program),
    }
    manual = [pages.main_page(program), *map(pages.command_page, program.commands)]
    for name, include in HEADERS.items():
        opening, passages = header.read((include_folder / include).read_text("utf-8"))
        manual.append(pages.header_page(name, include, opening, passages))
        for passage in passages:
            files.update({f"man/man3/{each}.3": f".so man3/{name}.3" for each in passage.functions})

    now = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    for page in manual:
        path = f"man/man{page.section}/{page.name}.{page.section}"
        files[path] = page.render(program.version, time.strftime("%Y-%m-%d", now), manual)
    return files


def main(program_path: str, include_folder: str, output_folder: str) -> None:
    files = generate(command.describe(program_path), Path(include_folder))
    shutil.rmtree(output_folder, ignore_errors=True)
    for name, text in files.items():
        path = Path(output_folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n", "utf-8")


main(*sys.argv[1:])
