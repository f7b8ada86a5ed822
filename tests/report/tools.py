"""Opening a report's files as its readers do."""

import os
import shutil
import subprocess

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def compile_latex(tables, folder):
    """Set the given .tex files with booktabs alone, and return the log."""
    body = "".join(f"\\input{{{table}}}\n" for table in tables)
    page = r"\setlength{\textwidth}{6.5in}\setlength{\textheight}{9in}"
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}{page}\begin{{document}}{body}"
    (folder / "paper.tex").write_text(source + r"\end{document}")
    command = [program("pdflatex"), "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return log


def browse(page, profile):
    """The page's DOM, once headless Chromium has loaded it."""
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    )
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [program("chromium"), *flags.split(), *as_root, f"--user-data-dir={profile}"]
    done = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=300)
    return done.stdout.decode()
