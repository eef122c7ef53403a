from concurrent.futures import ThreadPoolExecutor

from reconverge.base.files import write_whole


def test_threads_may_write_one_file_at_once(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: write_whole(tmp_path / "f", str(n % 10) * 1000), range(400)))
    assert [path.name for path in tmp_path.iterdir()] == ["f"]
    assert len(set((tmp_path / "f").read_text())) == 1
