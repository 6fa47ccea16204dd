"""Clusters, distributed shared memory and mbarriers."""

import re

from debugging import at, debug, focus_shown, line_shown, place, tour
from harness import PROGRAMS, build

CLUSTER = PROGRAMS / "debug/cluster.cu"


def cluster():
    return build(CLUSTER, "-arch=sm_90a -g -G")


def test_an_mbarrier_through_a_bulk_copy():
    names = ["full", "&full", "barrier"]
    session = debug(
        cluster(),
        f"tbreak {place('start', CLUSTER)}",
        "run",
        "cuda mbarrier full",
        f"tbreak {place('copy', CLUSTER)}",
        "continue",
        *[f"cuda mbarrier {each}" for each in names],
        *["next"] * 3,
        "cuda mbarrier full",
        "print tile[5]",
        "cuda mbarrier in",
        "cuda mbarrier",
        "continue",
    )
    new, loading, loaded = session.each("cuda mbarrier full")
    assert new == "not initialised\n"
    assert loading.splitlines() == [
        "phase 0 (parity 0): 0 of 1 arrival pending, 256 bytes pending",
        "waiting: block (0,0,0), warp 1",
    ]
    assert session["cuda mbarrier &full"] == session["cuda mbarrier barrier"] == loading
    assert line_shown(session["next"]) == at("meet", CLUSTER)
    assert loaded == "phase 1 (parity 1): 1 of 1 arrival pending\n"
    assert session.value("tile[5]") == "5"
    assert "not an aligned 8-byte word of shared memory" in session["cuda mbarrier in"]
    assert "Give a barrier" in session["cuda mbarrier"]
    assert "first 4608" in session["continue"] and "no errors in 1 launch" in session["continue"]


def test_a_clusters_blocks_and_their_shared_memory():
    session = debug(
        cluster(),
        f"tbreak {place('meet', CLUSTER)} if block == 70 && tile[1] == 4481",
        "run",
        "watch note",
        "continue",
        "delete",
        "info cuda clusters block 70",
        "print other[1]",
        "print tile[1]",
        "cuda origin other[1]",
    )
    assert focus_shown(session["continue"]) == ("70,1,0", 3)
    assert "New value = 1142" in session["continue"]
    rows = [row.split() for row in session["info cuda clusters block 70"].splitlines()[1:]]
    assert [row[-6:-1] for row in rows] == [
        ["(70,0,0)", str(rank), f"(70,{rank},0)", "running", "64"] for rank in (0, 1)
    ]
    assert rows[1][0] == "*"
    assert (session.value("other[1]"), session.value("tile[1]")) == ("4481", "9089")
    assert focus_shown(session["cuda origin other[1]"]) == (70, 0)
    assert re.search(r"in \+ block|cp\.async", session["cuda origin other[1]"])


def test_a_launch_without_clusters():
    session = debug(tour(), "break tour", "run", "info cuda clusters")
    assert session["info cuda clusters"].startswith("No CUDA clusters.\n")
