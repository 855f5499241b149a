from tests.torture import long


def test_threads_and_open_files_stay_flat_in_one_heap(tmp_path):
    found = long.play(tmp_path, 1, 24)
    assert (found["trials"], found["heaps"]) == (24, 1)
