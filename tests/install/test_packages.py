"""scripts/install-packages, with stand-ins for the package tools."""

import os
import shutil
import subprocess

from harness import SOURCE


def install(folder, candidate, lacking="*clang-19"):
    """On a system that lacks only some packages. Returns the process and what apt-get was asked."""
    tools = {
        "dpkg-query": f'case "$*" in {lacking}) exit 1;; esac; echo install ok installed',
        "dpkg-deb": "touch extracted",
        "apt-cache": f"echo '  Candidate: {candidate}'",
        "apt-get": f'echo "$*" >> "{folder}/asked"',
        "sudo": '"$@"',
    }
    for name, script in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    shutil.copytree(SOURCE / "scripts", folder / "scripts", dirs_exist_ok=True)
    result = subprocess.run(
        [folder / "scripts/install-packages", "build", "depends"],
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


def test_another_version_of_libclc_is_left_in_place(tmp_path):
    _, asked = install(tmp_path, "1:19.1.7-3", "*clang-19|*libclc-19")
    assert "download -qq libclc-19" in asked and asked.endswith("recommends clang-19\n")
    assert "--no-remove" in asked and (tmp_path / "build-libclc/extracted").exists()
    assert install(tmp_path, "1:19.1.7-3", "*libclc-19")[1] == asked
