"""Java's tools: JDKs, the compiler, and Maven as the source of every jar."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from rig import cache_dir

ICEBERG_VERSION = "1.12.0"

# These JVMs live for minutes on few cores, where starting fast matters more than peak speed.
SMALL_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:ReservedCodeCacheSize=256m", "-Duser.timezone=UTC"]

_DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"


def run(*command: str | Path) -> None:
    """Runs a tool, and fails with its output."""
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=cache_dir())
    if done.returncode != 0:
        raise RuntimeError(f"{command[0]} exited {done.returncode}:\n{done.stdout}{done.stderr}")


def _maven(goal: str, *flags: str) -> None:
    run("mvn", "-B", "-q", f"-Dmaven.repo.local={cache_dir() / 'maven'}", f"{_DEPENDENCY_PLUGIN}:{goal}", *flags)


def artifact(group: str, name: str, version: str, kind: str = "jar") -> Path:
    """Returns one file from Maven, without its dependencies."""
    path = cache_dir().joinpath("maven", *group.split("."), name, version, f"{name}-{version}.{kind}")
    if not path.is_file():
        _maven("get", "-Dtransitive=false", f"-Dartifact={group}:{name}:{version}:{kind}")
    return path


def dependencies(pom: Path, scratch: Path) -> list[Path]:
    """Returns every jar that a POM needs."""
    listing = scratch / "classpath.txt"
    _maven("build-classpath", "-f", str(pom), f"-Dmdep.outputFile={listing}")
    return [Path(jar) for jar in listing.read_text().split(os.pathsep)]


def classpath(entries: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, entries))


def compile_folder(sources: Path, jars: Iterable[Path], classes: Path) -> None:
    run("javac", "-proc:none", "-cp", classpath(jars), "-d", classes, *sorted(sources.glob("*.java")))


def java_binary(oldest: int) -> Path:
    """Returns the `java` of an installed JDK of at least that release."""
    named = [Path(os.environ[name]) for name in (f"JAVA_HOME_{oldest}", "JAVA_HOME") if os.environ.get(name)]
    for home in named + sorted(Path("/usr/lib/jvm").glob("*")) + [cache_dir() / "jdk/lib/jvm"]:
        release = home / "release"
        version = re.search(r'^JAVA_VERSION="(\d+)', release.read_text(), re.MULTILINE) if release.is_file() else None
        if version and int(version[1]) >= oldest:
            return home / "bin" / "java"
    raise FileNotFoundError(f"no Java {oldest} or newer is installed: run .ci/install, or set JAVA_HOME_{oldest}")
