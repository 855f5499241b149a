from tests.torture import long


def test_threads_and_open_files_stay_flat(tmp_path):
    assert long.play(tmp_path, 1, 24)["trials"] == 24
