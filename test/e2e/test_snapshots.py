"""Every report and export, of fixed inputs, gives what test/snapshots/*.txt says.

After a deliberate change of output, or to fill in a `$ COMMAND` line that you have added, run
these tests with OPCORE_UPDATE_SNAPSHOTS=1 and review the difference in git.

A command must give the same on any machine. So it may not reach a library of the system by its
path or build id, nor print a time that comes from a file of the reference folder.
"""

import functools
import os

import pytest
import transcripts
from snapshot_inputs import SNAPSHOTS, unpack_own, unpack_reference

IS_UPDATING = os.environ.get("OPCORE_UPDATE_SNAPSHOTS") == "1"
STORED = {path.stem: transcripts.read(path) for path in sorted(SNAPSHOTS.glob("*.txt"))}
CASES = [(name, command) for name, (_, results) in STORED.items() for command in results]


@pytest.fixture(scope="module")
def filled_by(tmp_path_factory):
    @functools.cache
    def fill(unpack):
        folder = tmp_path_factory.mktemp("snapshots").resolve()
        unpack(folder)
        return folder

    return fill


@pytest.mark.parametrize(("name", "command"), CASES, ids=[f"{n}: {c}" for n, c in CASES])
def test_a_command_gives_its_snapshot(tools, filled_by, name, command):
    """Nothing of the reference folder may be copied, so its snapshots are only digests."""
    is_foreign = name == "reference"
    folder = filled_by(unpack_reference if is_foreign else unpack_own)
    sections = transcripts.run(command, folder, tools)
    found = (transcripts.digest_of_result if is_foreign else transcripts.result)(sections)
    head, results = STORED[name]
    if IS_UPDATING and found != results[command]:
        results[command] = found
        transcripts.write(SNAPSHOTS / f"{name}.txt", head, results)
    assert found, "the command gave nothing"
    assert found == results[command], f"the inputs are in {folder}"
