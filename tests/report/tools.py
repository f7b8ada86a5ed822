"""Opening a report's files as its readers do."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def compile_latex(tables, folder):
    """Set the given .tex files in a 12pt article with booktabs alone, and return the log."""
    body = "".join(f"\\input{{{table}}}\n" for table in tables)
    source = rf"\documentclass[12pt]{{article}}\usepackage{{booktabs}}\begin{{document}}{body}"
    (folder / "paper.tex").write_text(source + r"\end{document}")
    command = [program("pdflatex"), "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    log = (folder / "paper.log").read_text(errors="replace")
    assert done.returncode == 0, log[-2000:]
    return log


@contextmanager
def chromium():
    """Headless Chromium, as a Playwright browser."""
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        yield browser
        browser.close()


@contextmanager
def opened(browser, file, width=1280, **options):
    """The page, offline, once its tables respond. It must raise nothing and fetch nothing."""
    size = {"width": width, "height": 800}
    with browser.new_context(viewport=size, offline=True, **options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or faults.append(r.url))
        page.goto(file.as_uri())
        if options.get("java_script_enabled", True):
            page.wait_for_selector("body[data-ready]")
        yield page
    assert not faults
