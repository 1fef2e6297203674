"""scripts/install-packages, with stand-ins for the package tools."""

import os
import subprocess

from harness import SOURCE


def install(folder, candidate):
    """On a system that lacks only clang-19. Returns the process and what apt-get was asked."""
    tools = {
        "dpkg-query": 'case "$*" in *clang-19) exit 1;; esac; echo install ok installed',
        "apt-cache": f"echo '  Candidate: {candidate}'",
        "apt-get": 'echo "$*" >> asked',
        "sudo": '"$@"',
    }
    for name, script in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    result = subprocess.run(
        [SOURCE / "scripts/install-packages", "build", "depends"],
        env={"PATH": f"{folder}:{os.defpath}"},
        cwd=folder,
        capture_output=True,
        text=True,
    )
    return result, (folder / "asked").read_text()


def test_installs_only_what_is_missing(tmp_path):
    result, asked = install(tmp_path, "1:19.1.7-3")
    assert result.returncode == 0 and asked.endswith("--no-install-recommends clang-19\n")


def test_explains_a_system_that_is_too_old(tmp_path):
    result, asked = install(tmp_path, "(none)")
    assert result.returncode == 1 and "needs LLVM 19" in result.stderr and "install" not in asked
