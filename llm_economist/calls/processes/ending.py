"""Ends the processes that commands started."""

import contextlib
import os
import shutil
import signal

from llm_economist.calls.transport import Commands

FOLDER_VARIABLE = "ECON_EPISODE_DIR"


def kill_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def end_commands(commands: Commands) -> None:
    """Ends the commands and all that they started, and removes their folders."""
    import psutil

    for group in commands.groups:
        kill_group(group)
    if not commands.folders:
        return
    # A daemon leaves the process group, but keeps the environment that it was started with.
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.environ().get(FOLDER_VARIABLE) in commands.folders:
                process.kill()
    for folder in commands.folders:
        shutil.rmtree(folder, ignore_errors=True)
