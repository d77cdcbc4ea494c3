"""The folder and the JSON report that a run writes to. Each is claimed before the first call."""

import contextlib
import threading

import pytest

from llm_economist.errors import SetupError
from pytest_econ.config.options import RUNS_FOLDER
from pytest_econ.config.settings import Settings
from pytest_econ.store import claims
from pytest_econ.store.files import require_writable
from pytest_econ.store.folder import RunFolder
from pytest_econ.store.manifest import Manifest, new_id


class RunFiles:
    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        options = settings.options
        named = options.resume or options.dir
        self.folder = RunFolder(named or settings.root / RUNS_FOLDER / new_id("-replay" if options.replay else ""))
        self.journals = RunFolder(options.replay) if options.replay else self.folder
        self.json_path = options.json or self.folder.path / "report.json"
        self._is_named = named is not None
        self._has_begun = options.resume is not None
        self._beginning = threading.Lock()
        self._claims = contextlib.ExitStack()
        config.add_cleanup(self._claims.close)

        if options.resume:
            self._claims.enter_context(claims.claimed_folder(self.folder, lambda folder: None))
            self.folder.require_journals()
        elif options.dir:
            self._claims.enter_context(claims.claimed_folder(self.folder, claims.holds_paid_replies))
        require_writable(self.folder.path, is_folder=True)
        claims.claim_file(self.json_path, claims.is_json_report, "a JSON report", self.folder.path)
        for baseline in (settings.baseline_path(model.name) for model in settings.models):
            claims.refuse_file_of_a_run(baseline, self.folder.path)
            if baseline.resolve() == self.json_path.resolve():
                raise SetupError(f"--econ-json names the baseline {self.json_path}; choose another file")

    def withdraw_reports(self) -> None:
        """If this run is killed, no report may go on saying that it passed."""
        self.folder.withdraw_reports()
        claims.withdraw(self.json_path)

    def begin(self, manifest: Manifest) -> None:
        """Starts the folder, once. One with a new name is made only now, so that a refused run leaves none."""
        with self._beginning:
            if self._has_begun:
                return
            if not self._is_named:
                self._claims.enter_context(claims.claimed_folder(self.folder, claims.holds_paid_replies))
                claims.ignore_in_git(self.folder.path.parent)
            self.folder.write_records([], manifest)
            self.folder.write_manifest(manifest)
            self._has_begun = True
