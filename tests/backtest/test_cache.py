import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from premia.backtest.cache import SUFFIX, DiskCache, WriteBehind


def entry(seed, size=1000):
    return {"x": np.random.default_rng(seed).normal(size=size)}


def test_arrays_come_back_with_their_values_types_and_order(tmp_path):
    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    arrays = {
        "file": matrix,
        "a/b é": np.asfortranarray(matrix),
        "strided": matrix[::2, ::2],
        "scalar": np.array(np.nan),
        "empty": np.zeros((5, 0)),
        "text": np.array(["NA", "007", "ü"]),
        "months": np.array(["2000-01"], "datetime64[M]"),
        "mask": np.array([True, False]),
    }
    DiskCache(tmp_path, 1e6).store("ab", arrays)
    loaded = DiskCache(tmp_path, 1e6).load("ab")
    assert list(loaded) == list(arrays)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
    assert np.isfortran(loaded["a/b é"])


def test_objects_are_refused_rather_than_pickled(tmp_path):
    with pytest.raises(ValueError, match="allow_pickle"):
        DiskCache(tmp_path, 1e6).store("ab", {"x": np.array([{}])})
    assert not list(tmp_path.iterdir())


def test_damage_to_any_byte_never_gives_wrong_arrays(tmp_path):
    cache, arrays = DiskCache(tmp_path, 1e6), entry(0, 4)
    cache.store("ab", arrays)
    (path,) = tmp_path.iterdir()
    whole = path.read_bytes()
    for position in range(len(whole)):
        path.write_bytes(whole[:position])
        assert cache.load("ab") is None
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        loaded = cache.load("ab")
        assert loaded is None or np.array_equal(loaded["x"], arrays["x"])
    cache.store("ab", arrays)
    assert np.array_equal(cache.load("ab")["x"], arrays["x"])


def test_the_least_recently_used_goes_first_and_other_files_stay(tmp_path):
    notes = tmp_path / "notes.npy"
    notes.write_bytes(bytes(50_000))
    cache = DiskCache(tmp_path, 27_000)  # room for three entries
    for key in "abc":
        cache.store(key, entry(0))
    for path in tmp_path.iterdir():
        os.utime(path, (0, 0))
    cache.load("a"), cache.load("c")
    cache.store("d", entry(0))
    cache.store("e", entry(0, 10_000))  # larger than the whole cache
    assert [key for key in "abcde" if cache.load(key)] == ["a", "c", "d"]
    assert sum(path.stat().st_size for path in tmp_path.glob(f"*{SUFFIX}")) <= 27_000
    assert notes.exists()


def test_a_folder_that_cannot_be_written_warns_once(tmp_path, caplog):
    (tmp_path / "file").touch()
    cache = DiskCache(tmp_path / "file" / "cache", 1e6)
    cache.store("a", entry(0))
    cache.store("b", entry(0))
    assert cache.load("a") is None
    assert len(caplog.records) == 1


def test_simultaneous_writers_and_evictions_never_mix_entries(tmp_path):
    def churn(worker):
        cache = DiskCache(tmp_path, 40_000)
        for key in np.random.default_rng(worker).integers(8, size=100):
            if (loaded := cache.load(str(key))) is None:
                cache.store(str(key), entry(key))
            else:
                assert np.array_equal(loaded["x"], entry(key)["x"])
        return cache.hits

    with ThreadPoolExecutor(4) as pool:
        assert min(pool.map(churn, range(4))) > 0


def test_arrays_are_not_copied_on_the_way(tmp_path):
    cache, arrays = DiskCache(tmp_path, 1e9), entry(0, 4_000_000)
    tracemalloc.start()
    cache.store("a", arrays)
    writing = tracemalloc.get_traced_memory()[1]
    assert cache.load("a")
    reading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert writing < 0.05 * arrays["x"].nbytes
    assert reading < 1.05 * arrays["x"].nbytes


def test_writing_behind_loses_no_entry_and_hides_no_error(tmp_path):
    behind = WriteBehind(DiskCache(tmp_path, 1e9))
    for seed in range(5):
        behind.store(str(seed), entry(seed))
    behind.store("objects", {"x": np.array([{}])})
    with pytest.raises(ValueError, match="pickle"):
        behind.close()
    assert all(np.array_equal(behind.load(str(seed))["x"], entry(seed)["x"]) for seed in range(5))
