"""opcontrol as OProfile's tutorials use it, with its default folders."""

import re

from checks import HASH_WITH_SHA3, assert_call_graph_enters_a_module, record_with_opcontrol
from image import MODULE_FOLDER


def assert_reports_show_alpha(guest):
    assert re.search(r"^ *\d{3,} +[\d.]+ alpha$", guest.job("opreport").stdout, re.MULTILINE)
    assert re.search(r"^\d{3,} .* alpha_work$", guest.job("opreport -l").stdout, re.MULTILINE)


def test_the_usual_sequence(root, user):
    record_with_opcontrol(root, "--no-vmlinux", "alpha 300")
    assert_reports_show_alpha(root)
    user.run("opreport", status=1)
    user.run("opcontrol", "--shutdown", status=1)
    root.job("beta 100; opcontrol --shutdown")
    functions = root.counts("symbol")
    assert functions["alpha_work"] >= 100 and functions["beta_work"] == 0


def test_the_user_who_ran_it_under_sudo_can_read_the_reports(root, user):
    sudo = "export SUDO_UID=1000 SUDO_GID=1000 SUDO_USER=user"
    record_with_opcontrol(root, "--no-vmlinux", "su user -c 'alpha 300'", before=sudo)
    assert_reports_show_alpha(user)


def test_call_graphs_lead_into_the_kernel_and_a_module(root):
    record_with_opcontrol(root, "--no-vmlinux --callgraph=16", f"{HASH_WITH_SHA3} 400")
    assert_call_graph_enters_a_module(root, MODULE_FOLDER)
