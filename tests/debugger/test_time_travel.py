import re

import pytest

pytestmark = pytest.mark.needs("history", "watchpoints")


@pytest.mark.every_gdb
def test_watch_then_reverse_continue_finds_the_stray_store(scene):
    gdb = scene("overwrite")
    gdb.stop_at("overwrite end")
    output = gdb("delete", "watch data[9]", "reverse-continue")
    assert "Old value = -1\nNew value = 9" in output
    assert gdb.is_at("overwrite stray") and gdb.focus() == (0, 41)
    gdb("reverse-continue")
    assert gdb.is_at("overwrite own") and gdb.focus() == (0, 9)
    assert "No more reverse-execution history" in gdb("reverse-continue").replace(
        "Reached end of recorded history", "No more reverse-execution history"
    )
    assert "New value = 9" in gdb("continue")
    assert "New value = -1" in gdb("continue") and gdb.focus() == (0, 41)


def test_watches_on_shared_local_and_register_variables(scene):
    gdb = scene("rounds")
    gdb.stop_at("rounds store")
    gdb("delete", "cuda block 1 thread 3")
    assert "New value = 50" in gdb("watch tile[100]", "continue") and gdb.focus() == (1, 50)
    gdb("delete", "cuda thread 3")
    assert "Value = 50" in gdb("rwatch tile[100]", "continue") and gdb.focus() == (1, 13)
    gdb("delete", "cuda thread 35")
    assert "New value = 57" in gdb("watch kept[1]", "continue") and gdb.focus() == (1, 35)
    assert "New value = 87" in gdb("delete", "watch sum", "continue") and gdb.focus() == (1, 35)
    assert "New value = 57" in gdb("reverse-continue")
    assert "cudaSuccess 192 165" in gdb("delete", "continue")


def test_a_watch_means_the_place_whichever_thread_writes_it(scene):
    gdb = scene("overwrite")
    gdb.stop_at("overwrite own")
    gdb("delete", "cuda thread 9", "watch data[i] if data[9] < 0")
    assert "New value = -1" in gdb("continue") and gdb.focus() == (0, 41)


def test_watches_set_on_the_host_see_copies_and_kernels(scene):
    gdb = scene("overwrite")
    gdb.stop_at("main copy")
    gdb("delete", "watch -l data[1026]", "watch -l data[0]@64")
    assert "New value = 12" in gdb("continue") and not gdb.on_device()
    assert gdb.is_at("main copy")
    assert "New value = {0, 1, 2, " in gdb("continue")
    assert gdb.on_device()


def test_who_wrote(scene):
    gdb = scene("overwrite")
    gdb.stop_at("overwrite end")
    stray = "thread (41,0,0) of kernel 0, overwrite<<<(1,1,1),(64,1,1)>>>, in overwrite at "
    stray += gdb.at("overwrite stray")
    assert stray in gdb("cuda who-wrote data[9]")
    assert gdb.at("main copy") in gdb("cuda who-wrote data[1025]")
    assert "a memset" in gdb("cuda who-wrote data[500]")
    assert "registers" in gdb("cuda who-wrote i")
    gdb("cuda goto-write data[9]")
    assert gdb.is_at("overwrite stray") and (gdb.focus(), gdb.value("data[9]")) == ((0, 41), "9")
    assert "thread (9,0,0)" in gdb("cuda who-wrote data[9]")
    gdb("delete")
    gdb.stop_at("second body", command="continue")
    assert stray in gdb("cuda who-wrote data[9]")
    assert "before the recorded history" in gdb("cuda goto-write")

    gdb("delete")
    gdb.stop_at("rounds keep", "round == 1", "run rounds")
    assert "thread (50,0,0)" in gdb("cuda who-wrote tile[100]")
    assert gdb.is_at("rounds keep")
    assert "Nothing has written it" in gdb("cuda who-wrote tile[101]")


@pytest.mark.every_gdb
def test_reverse_steps_through_calls(scene):
    gdb = scene("recurse")
    gdb.stop_at("recurse store")
    gdb("delete", "cuda thread 1", "reverse-next")
    assert gdb.is_at("recurse call")
    gdb("next", "reverse-step")
    while not gdb.is_at("factorial return"):
        gdb("reverse-step")
    assert (gdb.value("n"), gdb.value("rest")) == ("4", "6")
    gdb("reverse-next")
    assert gdb.is_at("factorial call") and gdb.value("n") == "4"
    gdb("reverse-finish")
    assert gdb.is_at("recurse call") and gdb.focus() == (0, 1)


def test_going_forward_again_repeats_stops_and_does_not_print_twice(scene):
    gdb = scene("rounds")
    output = gdb.stop_at("rounds store") + gdb("continue", "continue")
    output += gdb.stop_at("rounds end", command="continue")
    for expected in ("2", "1"):
        output += gdb("reverse-continue")
        assert gdb.is_at("rounds store") and (gdb.focus(), gdb.value("round")) == ((0, 0), expected)
    output += gdb("continue")
    assert gdb.value("round") == "2"
    output += gdb("delete", "continue")
    assert output.count("block 0 has 192") == 1


def test_changing_the_past_discards_the_future(scene):
    gdb = scene("rounds")
    gdb.stop_at("rounds end")
    gdb("delete")
    gdb.stop_at(
        "rounds keep", "round == 1 && threadIdx.x == 9 && blockIdx.x == 0", "reverse-continue"
    )
    assert "discarded" in gdb("set var sum = 1000")
    assert "cudaSuccess 192 1056" in gdb("delete", "continue")


def test_going_back_from_a_fault(scene):
    gdb = scene("misalign", "1")
    gdb("run", "reverse-next", "reverse-next")
    assert not gdb.is_at("misalign load")
    assert "Warp Misaligned Address" in gdb("continue")
    assert "cudaErrorMisalignedAddress" in gdb("continue")


def test_any_thread_of_the_grid_can_have_the_focus(scene):
    gdb = scene("many_rounds")
    gdb.stop_at("rounds keep")
    gdb("delete")
    for block in (599, 3, 400):
        gdb(f"cuda block {block} thread 40")
        assert gdb.is_at("rounds keep") and gdb.focus() == (block, 40)
        assert gdb.value("sum") == "23"
    output = gdb("continue")
    assert "cudaSuccess 192 165" in output
    assert len(re.findall(r"block \d+ has 192", gdb.transcript)) == 600


def test_a_watch_from_the_host_may_name_locals_device_variables_and_large_arrays(scene):
    gdb = scene("overwrite")
    assert "not loaded yet" in gdb("watch counter")
    gdb.stop_at("main copy")
    assert gdb.value("counter") == "7"
    output = gdb("delete", "watch data[41]", "watch counter", "continue")
    assert "New value = 41" in output and gdb.focus() == (0, 41)
    assert "Old value = 7\nNew value = -1" in gdb("continue") and gdb.focus() == (0, 0)
    assert "New value = {2, 3, 4, 5, 4, " in gdb("delete", "watch -l *data@50000", "continue")


def test_a_local_can_be_watched_before_it_has_a_value(scene):
    gdb = scene("recurse")
    gdb.stop_at("recurse call")
    assert "New value = 24" in gdb("delete", "cuda thread 33", "watch result", "continue")
    assert gdb.focus() == (0, 33)
    gdb("delete", "reverse-next")
    assert gdb.value("result") == "<optimized out>"


@pytest.mark.parametrize("condition", ["", "threadIdx.x == 40 && blockIdx.x == 0"])
def test_a_look_at_the_past_does_not_repeat_a_stop(scene, tmp_path, condition):
    gdb = scene("rounds")
    gdb(f"break {gdb.at('rounds end')} {condition and 'if'} {condition}")
    for looks in (
        ["cuda who-wrote tile[100]"],
        [f"cuda capture {tmp_path}/a.launch"],
        ["next", "reverse-next"],
    ):
        gdb("run", *looks)
        assert gdb.is_at("rounds end")
        assert "exited normally" in gdb("continue"), looks
