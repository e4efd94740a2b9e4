"""What a `Kernel` does before it needs a GPU."""

import subprocess

import launchtune
import numpy
import pytest
from launchtune._arguments import Parameter, convert
from launchtune._arrays import describe
from launchtune._expected import expected_bytes
from launchtune._host import DeviceCopies, bytes_of
from launchtune._result import PROGRAM

SOURCE = """
__global__ void blend(float* y, const float4* x, void* scratch, float a, int rows, int columns, short seed) {
  y[blockIdx.x * columns + threadIdx.x] = a * x[TILE].x + rows + seed;
}"""


@pytest.fixture
def blend(tmp_path):
    return launchtune.Kernel(SOURCE, "blend", grid="rows", parameters={"TILE": range(1, 3)}, result=tmp_path / "blend.tuned.toml")


@pytest.fixture
def good():
    return [numpy.zeros((6, 6), "float32"), numpy.zeros(36, "float32"), numpy.zeros(5, "int64"), 2, 6, numpy.int64(6), 7]


@pytest.mark.parametrize(
    ("place", "value", "words"),
    [
        (0, numpy.zeros(36), "'y' .* needs the dtype float32, and got float64"),
        (0, numpy.zeros(36, ">f4"), "'y' .* needs the dtype float32"),
        (0, numpy.zeros((6, 6), "float32").T, "'y' .* is not contiguous"),
        (1, [1.0], "'x' .* needs an array, and got list"),
        (3, 1e39, "'a' .* cannot hold"),
        (3, "2", "'a' .* needs a number"),
        (4, 6.0, "'rows' .* needs an integer, and got float"),
        (6, 2**15, "'seed' .* cannot hold 32768"),
    ],
)
def test_a_wrong_argument_is_named(blend, good, place, value, words):
    good[place] = value
    for call in (blend, blend.tune):
        with pytest.raises(launchtune.ArgumentError, match=words):
            call(*good)


def test_a_launch_needs_all_arguments_and_arrays_on_the_gpu(blend, good):
    with pytest.raises(TypeError, match="takes 7 arguments, and got 6"):
        blend(*good[1:])
    with pytest.raises(TypeError, match="'y' .* is in the host's memory"):
        blend(*good)


def test_the_truth_must_fit_an_output(blend, good):
    for expected, words in [(good[0], "say which"), ({"x": good[1]}, "not one of the arrays"), (lambda *_: {"y": good[1][1:]}, "needs 36")]:
        with pytest.raises(launchtune.InputError, match=words):
            blend.tune(*good, expected=expected)


def test_it_writes_a_spec_whose_counts_follow_the_sizes(blend, good, tmp_path):
    try:
        blend.tune(*good, budget=1)
    except launchtune.NoGpuError:
        pass
    spec = (tmp_path / "blend.kernel.toml").read_text()
    assert "[sizes]\nscratch_count = 5\nrows = 6\ncolumns = 6\n\n" in spec
    assert 'count = "rows * columns"' in spec
    subprocess.run([PROGRAM, "check", tmp_path / "blend.kernel.toml"], check=True)


def test_rewrite_may_list_the_rewrites_to_try(good, tmp_path):
    kernel = launchtune.Kernel(SOURCE, "blend", grid="rows", parameters={"TILE": [1]}, rewrite=["specialise"], result=tmp_path / "b.toml")
    try:
        kernel.tune(*good, budget=1)
    except launchtune.NoGpuError:
        pass
    assert 'rewrite = ["specialise"]' in (tmp_path / "b.kernel.toml").read_text()


def test_a_source_that_does_not_compile_says_why():
    with pytest.raises(launchtune.InputError, match='"lost" is undefined'):
        launchtune.Kernel("__global__ void k(int n) { lost = n; }", "k", threads="n")(1)


@pytest.mark.parametrize(
    ("scalar", "size", "value", "digits"),
    [("bfloat16", 2, 1.00390625, "803f"), ("float16", 2, 1, "003c"), ("bool", 1, True, "01"), ("int16", 4, (1, -1), "0100ffff")],
)
def test_scalars_become_the_kernels_own_types(scalar, size, value, digits):
    assert convert(Parameter("p", "T", False, False, scalar, size, size), value).data.hex() == digits


def test_any_array_with_dlpack_is_read():
    class Foreign:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    values = numpy.zeros((2, 3), "int16")
    array = describe(Foreign(values))
    assert (array.address, array.count, array.dtype, array.is_contiguous) == (values.ctypes.data, 6, "int16", True)
    assert not describe(Foreign(values.T)).is_contiguous


@pytest.mark.parametrize(
    ("scalar", "size", "value", "digits"),
    [("float32", 8, numpy.array([1, 2], "int32"), "0000803f00000040"), ("bool", 1, 1, "01"), ("bfloat16", 2, -numpy.inf, "80ff")],
)
def test_a_number_of_another_type_keeps_its_value(scalar, size, value, digits):
    assert convert(Parameter("p", "T", False, False, scalar, size, size), value).data.hex() == digits


@pytest.mark.parametrize(
    ("scalar", "size", "value"),
    [("float32", 8, numpy.float64(1)), ("bool", 1, numpy.uint8(2)), ("bfloat16", 2, 3.4e38), ("float64", 8, 2**1024)],
    ids=["vector", "bool", "bfloat16", "double"],
)
def test_a_number_that_would_change_is_refused(scalar, size, value):
    with pytest.raises(launchtune.ArgumentError, match="'p'"):
        convert(Parameter("p", "T", False, False, scalar, size, size), value)


def truth_of(expected, *values):
    parameters = [Parameter(name, "float*", True, name == "x", "float32", 8, 4) for name in "yx"]
    return expected_bytes(expected, parameters, values, list(map(convert, parameters, values)))


def test_the_truth_of_a_sum_may_be_a_numpy_scalar():
    assert truth_of(lambda y, x: x.sum(), numpy.zeros(1, "float32"), numpy.ones(3, "float32")) == {0: numpy.float32(3).tobytes()}
    with pytest.raises(launchtune.InputError, match="needs an array for 'y', and got a list"):
        truth_of([1.0, 2.0], numpy.zeros(2, "float32"), None)


def test_the_function_gets_copies_that_alias_as_the_arguments_do():
    def twice(y, x):
        y += x
        y += x

    class Wrapper:
        def __dlpack__(self):
            return ones.__dlpack__()

    ones = numpy.ones(1, "float32")
    assert truth_of(twice, ones, ones) == {0: numpy.float32(4).tobytes()}
    with pytest.raises(launchtune.ArgumentError, match="'y' .* cannot be copied"):
        truth_of(twice, Wrapper(), ones)
    assert ones[0] == 1


def test_numpy_arrays_that_overlap_do_so_on_the_gpu(monkeypatch):
    made = []

    class WithoutGpu:
        def __init__(self, data, device):
            made.append(data)
            self.address = 1000 * len(made)

    monkeypatch.setattr("launchtune.lib._core.DeviceCopy", WithoutGpu)
    whole, pointer = numpy.arange(8, dtype="int32"), Parameter("p", "void*", True, False, "", 8, 0)
    arguments = [convert(pointer, each) for each in (whole[:4], whole[:1], whole[2:6], whole[6:], None)]
    copies = DeviceCopies([each.array for each in arguments if each.array], 0)
    assert [int.from_bytes(copies.data_of(each), "little") for each in arguments] == [1000, 1000, 1008, 2000, 0]
    assert made == [whole[:6].tobytes(), whole[6:].tobytes()]


def test_an_array_of_two_gibibytes_is_read_whole():
    array = numpy.zeros(2**31, "uint8")
    assert len(bytes_of(describe(array))) == array.size


def test_an_overload_never_lends_its_names_to_another():
    source = "__global__ void k(double* y, int m, int n) {} __global__ void k(float* y, int n, int m) {}"
    with pytest.raises(launchtune.ArgumentError, match="argument_2"):
        launchtune.Kernel(source, "k(float*, int, int)", threads="argument_2")(None, 1.5, 2)
