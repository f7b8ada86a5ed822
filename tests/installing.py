"""Installing a package without the network, and running premia's commands as a user would."""

import os
import subprocess
import sys
from pathlib import Path

OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]


def install(requirement, site):
    command = [sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, requirement]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return site


def run_command(name, *arguments, cwd, site=None, status=0):
    """What the command printed. `site` is searched before the environment's own packages."""
    environment = os.environ | ({"PYTHONPATH": str(site)} if site else {})
    line = [Path(sys.executable).with_name(name), *arguments]
    done = subprocess.run(line, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout
