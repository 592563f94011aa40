import os

import pytest

if "OPCORE_GUEST_KERNEL" not in os.environ:
    raise pytest.UsageError("The guests' tests are run by scripts/test-guest.")

pytest.register_assert_rewrite("support", "checks")

from image import pack  # noqa: E402
from machine import Guest, Machine  # noqa: E402


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    mask = os.umask(0o022)  # The guest's normal user must be able to read its files.
    machine = Machine(pack(tmp_path_factory.mktemp("guest")))
    os.umask(mask)
    yield machine
    machine.stop()
    machine.initrd.unlink()


@pytest.fixture
def root(machine, tmp_path):
    """Root, in a guest that is as it was after booting."""
    machine.ask("reset").close()
    return Guest(machine, tmp_path, "root")


@pytest.fixture
def user(root):
    """A normal user in the same guest and folder."""
    return Guest(root.machine, root.folder, "user")
