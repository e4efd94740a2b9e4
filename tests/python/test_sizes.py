"""The spec that a `Kernel` writes, and what later calls make of it."""

import contextlib
import shutil
import threading
import warnings

import launchtune
import numpy
import pytest

FLOATS = numpy.zeros(64, "float32")


def kernel_of(folder, signature, body="", **keywords):
    return launchtune.Kernel(f"__global__ void k({signature}) {{ {body} }}", "k", result=folder / "k.tuned.toml", **keywords)


@pytest.fixture
def tuned(scripted, monkeypatch):
    """Has the kernel write its spec, and tunes that on a pretend GPU where a launch takes a microsecond for each byte."""
    scripted(time_us="bytes")

    def stop(*_):
        raise launchtune.NoGpuError

    def tune(kernel, *arguments):
        with monkeypatch.context() as patch, pytest.raises(launchtune.NoGpuError):
            patch.setattr("launchtune._kernel.DeviceCopies", stop)
            kernel.tune(*arguments)
        spec = kernel.result_path.with_name("k.kernel.toml")
        return launchtune.tune(spec, output=kernel.result_path, budget=1, metrics="none", quiet=True).best[0]

    return tune


@pytest.mark.parametrize(
    ("keywords", "block"),
    [
        ({"block": "columns"}, 16),
        ({"block": ["len(y) // 2"]}, 32),
        ({"default": {"block": ["2 * columns"]}}, 32),
        ({"parameters": {"B": "[columns // 2, len(y)]"}, "block": "B"}, 8),
        ({"parameters": {"B": [8, 16]}, "default": {"B": "columns"}, "block": "B"}, 16),
        ({"parameters": {"B": "[columns // 2**i for i in range(3)]"}, "default": {"B": 4}, "block": "B", "where": "B < 16"}, 4),
        ({"parameters": {"B": 4}, "block": "B"}, 4),
    ],
)
def test_any_rule_may_read_the_arguments(tuned, tmp_path, keywords, block):
    kernel = kernel_of(tmp_path, "float* y, int columns", grid=1, **keywords)
    assert tuned(kernel, FLOATS, 16).block == [block, 1, 1]


@pytest.mark.parametrize(
    ("body", "keywords"),
    [
        ("static_assert(T == 2);", {"parameters": {"T": [1, 2]}, "where": ["T > 1", "n % T == 0"]}),
        ("static_assert(T == 2);", {"parameters": {"T": "[2**i for i in range(2)]"}, "where": "T > 1"}),
        ("T fine;", {"parameters": {"T": "['void', 'float']"}, "default": {"T": "float"}}),
        ("T fine;", {"parameters": {"T": ["void", "float"]}, "default": {"T": "float"}}),
    ],
)
def test_the_signature_comes_from_a_config_that_is_allowed(tuned, tmp_path, body, keywords):
    assert tuned(kernel_of(tmp_path, "float* y, int n", body, threads="n", **keywords), FLOATS, 64).sizes == {"n": 64}


def test_a_condition_may_read_a_block_of_two_dimensions(tuned, tmp_path):
    kernel = kernel_of(tmp_path, "float* y, int n", threads=["n", "n"], where="block_y > 1")
    assert tuned(kernel, FLOATS, 8).block == [16, 16, 1]


@pytest.mark.parametrize(
    ("signature", "integers", "threads", "sizes"),
    [
        ("int in, int n", (64, 3), "n", {"in_": 64, "n": 3}),
        ("int sm_count, int n", (64, 3), "n", {"sm_count_": 64, "n": 3}),
        ("int y_count, int n", (64, 3), "n", {"y_count": 64, "n": 3}),
        ("int y_count", (3,), "len(y) * y_count", {"y_count_": 64, "y_count": 3}),
        ("int block_x, int grid_x", (4, 16), "grid_x_", {"block_x_": 4, "grid_x_": 16}),
        ("int max, int n", (7, 64), "max(n, 1)", {"n": 64}),
        ("int step", (-8,), "-step", {"y_count": 64, "step": -8}),
    ],
)
def test_each_size_has_one_argument_and_a_name_of_its_own(tuned, tmp_path, monkeypatch, signature, integers, threads, sizes):
    kernel, slots = kernel_of(tmp_path, f"float* y, {signature}", threads=threads), []
    monkeypatch.setattr(kernel, "_bind", slots.extend)
    best = tuned(kernel, FLOATS, *integers)
    assert (best.sizes, best.time_us) == (sizes, FLOATS.nbytes)
    assert sum(is_size for _, _, is_size in slots) == len(sizes)


@pytest.mark.parametrize("pointer", ["void*", "Pair*"])
def test_an_untyped_pointer_takes_the_dtype_of_each_tune(tuned, tmp_path, pointer):
    source = f"struct Pair {{ int a, b; }}; __global__ void k({pointer} y, int n) {{}}"
    kernel = launchtune.Kernel(source, "k", threads="n", result=tmp_path / "k.tuned.toml")
    for dtype, compared in [("float32", "float32"), ("int64", "int64"), ("complex128", "float64"), ("bool", "uint8")]:
        assert tuned(kernel, FLOATS.astype(dtype), 64).time_us == FLOATS.astype(dtype).nbytes
        assert f'type = "{compared}"' in (tmp_path / "k.kernel.toml").read_text()


def loaded_by_a_call(kernel):
    with pytest.raises(launchtune.ArgumentError, match="host"):
        kernel(FLOATS, 64)
    return kernel._loaded[1]


@pytest.mark.parametrize("is_file", [False, True])
def test_a_named_result_serves_after_its_project_has_moved(tuned, tmp_path, is_file):
    source = '#include "two.h"\n__global__ void k(float* y, int n) { y[0] = TWO; }'

    def kernel_in(folder):
        return launchtune.Kernel(folder / "k.cu" if is_file else source, "k", threads="n", include=str(folder), result=folder / "k.toml")

    (tmp_path / "old").mkdir()
    (tmp_path / "old/k.cu").write_text(source)
    (tmp_path / "old/two.h").write_text("#define TWO 2\n")
    tuned(kernel_in(tmp_path / "old"), FLOATS, 64)
    moved = shutil.move(tmp_path / "old", tmp_path / "new")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert loaded_by_a_call(kernel_in(moved)).warnings() == []
    (moved / "two.h").write_text("#define TWO 3\n")
    assert "stale" in loaded_by_a_call(kernel_in(moved)).warnings()[0]


def test_a_changed_source_runs_its_default_with_a_warning(tuned, tmp_path):
    tuned(kernel_of(tmp_path, "float* y, int n", threads="n"), FLOATS, 64)
    with pytest.warns(UserWarning, match="tune again"):
        loaded_by_a_call(kernel_of(tmp_path, "float* y, int n", "y[0] = 1;", threads="n"))


def test_a_wholly_stale_result_leaves_the_launch_to_the_default(tuned, tmp_path, monkeypatch):
    class WithoutGpu:
        def __init__(self, spec, result):
            self.is_stale = result.exists()

        def select(self, device, sizes):
            if self.is_stale:
                raise launchtune.InputError("k.tuned.toml: no usable entry is left")
            return device, sizes

    kernel = kernel_of(tmp_path, "float* y, int n", threads="n")
    monkeypatch.setattr("launchtune.lib._core.Kernel", WithoutGpu)
    tuned(kernel, FLOATS, 64)
    kernel._loaded[1].is_stale = True
    with pytest.warns(UserWarning, match="tune again"):
        assert kernel._select([5, 1]) == (1, {"n": 5})


def test_tune_refuses_a_file_that_has_changed_since(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int n) {}")
    kernel = launchtune.Kernel(tmp_path / "k.cu", "k", threads="n")
    (tmp_path / "k.cu").write_text("__global__ void k(float n) {}")
    with pytest.raises(launchtune.InputError, match="has changed"):
        kernel.tune(1)


def test_first_calls_from_several_threads_agree_on_the_sizes(tmp_path):
    kernel = kernel_of(tmp_path, "float* y, int a, int b", threads=32)

    def call(*integers):
        with contextlib.suppress(launchtune.ArgumentError):
            kernel(FLOATS, *integers)

    threads = [threading.Thread(target=call, args=each) for each in [(64, 3), (3, 64)]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert kernel._loaded is not None
    assert kernel._retired == []


def test_a_first_call_with_empty_arrays_does_not_decide_the_sizes_of_tune(tuned, tmp_path):
    kernel = kernel_of(tmp_path, "float* y, int rows, int columns", grid="rows")
    with pytest.raises(launchtune.ArgumentError, match="host"):
        kernel(FLOATS[:0], 0, 16)
    assert tuned(kernel, FLOATS, 4, 16).sizes == {"rows": 4, "columns": 16}
