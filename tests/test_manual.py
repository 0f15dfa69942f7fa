"""The manual's Python and command examples run, and its links lead somewhere. test_install.py builds the others."""

import re
import shlex

import pytest
from support.example_models import write_example_files
from support.manual import PAGES, code_blocks

from recurra.commands import main


def command_lines(page):
    lines = "".join(code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("recurra ")]


def pages_with(examples):
    return pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)


@pytest.fixture
def example_files(tmp_path, monkeypatch):
    write_example_files(tmp_path)
    monkeypatch.chdir(tmp_path)


@pages_with(lambda page: code_blocks(page, "python"))
def test_python_examples(page, example_files):
    names = {"__name__": "example"}
    for number, block in enumerate(code_blocks(page, "python"), 1):
        exec(compile(block, f"{page.name}, example {number}", "exec"), names)


@pages_with(command_lines)
def test_command_examples(page, example_files):
    for line in command_lines(page):
        assert main(shlex.split(line, comments=True)[1:]) == 0, line


def test_links():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
