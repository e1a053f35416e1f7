"""The examples, from a wheel and from a git URL, each installed into a clean environment."""

import shutil
import sys
import zipfile
from importlib.metadata import version

import pytest

from rig import REPOSITORY, lake, numbers, programs
from rig.server import Server

EXAMPLES = sorted((REPOSITORY / "examples").glob("*.py"))


def build_wheel(home):
    programs.run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", home, programs.PACKAGE)
    (wheel,) = home.glob("icefork-*.whl")
    assert "icefork/py.typed" in zipfile.ZipFile(wheel).namelist()
    return wheel


def commit_to_git(home):
    """A repository of its own holds the working tree's package, committed or not."""
    repository = home / "repository"
    shutil.copytree(programs.PACKAGE, repository / "client" / "python", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the package"]):
        programs.run(*git, *command)
    return f"git+{repository.as_uri()}#subdirectory=client/python"


@pytest.fixture(scope="module", params=[build_wheel, commit_to_git], ids=["wheel", "git"])
def python(request, tmp_path_factory):
    """The interpreter of an environment that holds the package and what it asks for, at the suite's versions."""
    home = tmp_path_factory.mktemp("install")
    interpreter, pins = home / "venv" / "bin" / "python", home / "constraints.txt"
    pins.write_text("".join(f"{name}=={version(name)}\n" for name in ("pyiceberg", "pyarrow", "requests")))
    programs.run(sys.executable, "-m", "venv", "--without-pip", home / "venv")
    pip = [sys.executable, "-m", "pip", "--python", interpreter]
    programs.run(*pip, "install", "--no-compile", "--constraint", pins, request.param(home))
    yield interpreter
    shutil.rmtree(home)


@pytest.fixture(scope="module")
def server(module_server):
    """One lake for all, which is not empty: an example must run there, and run again."""
    numbers.create(module_server, "main", "sales.orders", 1)
    return module_server


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_shows_what_it_asserts_and_leaves_main_alone(server, python, example, tmp_path):
    before = lake.head(server)

    assert programs.run(python, example, env=programs.environment(server.uri), cwd=tmp_path)

    assert lake.head(server) == before


def test_the_readme_lists_every_example():
    readme = (REPOSITORY / "examples" / "README.md").read_text()
    assert [f"({example.name})" in readme for example in EXAMPLES] == [True] * 4


def test_the_first_program_of_the_manual_runs(tmp_path):
    manual = (REPOSITORY / "docs" / "python.md").read_text()
    program = manual.split("```python\n")[1].split("```")[0]
    with Server(tmp_path) as empty:
        env = programs.environment(empty.uri, PYTHONPATH=str(programs.PACKAGE / "src"))
        programs.run(sys.executable, "-c", program, env=env)
        assert numbers.read(empty, "main", "sales.orders") == [1, 2]
