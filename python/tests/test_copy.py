"""copy and copy_async against NumPy's own assignment, for every layout, index and dtype."""

import array
import gc
import itertools
import weakref

import ml_dtypes
import numpy as np
import pytest
import seam
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from views import Mirror

REALS = [f"{kind}{bits}" for kind in ["int", "uint"] for bits in [8, 16, 32, 64]]
REALS += ["bool", "float16", "float32", "float64"]


@pytest.fixture(params=["cpu-cpu", "cpu-gpu", "gpu-cpu", "gpu-gpu"])
def devices(request):
    sides = request.param.split("-")
    return [request.getfixturevalue("gpu") if side == "gpu" else "cpu" for side in sides]


def waited(*arguments, **options):
    seam.copy_async(*arguments, **options).wait()


def random_view(random, shape, dtype):
    """An array, and a view of it whose axes may be permuted, padded, stepped and reversed."""
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    steps = [int(random.choice([1, 1, 1, 2, -1, -3][: 5 if len(shape) > 4 else 6])) for _ in shape]
    pads = random.choice([0, 0, 1], len(shape))
    extents = [shape[a] * abs(step) + pad for a, step, pad in zip(order, steps, pads, strict=True)]
    base = random.integers(0, 100, extents).astype(dtype).reshape(extents)
    stepped = base[(*(slice(None, None, step) for step in steps), ...)]
    cut = stepped[(*(slice(shape[axis]) for axis in order), ...)]
    return base, cut.transpose(np.argsort(order))


def check_random_copy(random, devices, shape):
    types = ["uint8", "int16", "float32", "float64"]
    dtypes = random.choice(types, 2) if random.random() < 0.4 else [random.choice(types)] * 2
    if random.random() < 0.1:
        dtypes = random.choice(["complex64", "complex128"], 2)
    ends, rows = [], []
    for dtype, repeats in zip(dtypes, [True, False], strict=True):
        indexed = len(shape) > 0 and random.random() < 0.4
        ends.append(random_view(random, (shape[0] + 3, *shape[1:]) if indexed else shape, dtype))
        rows.append(random.choice(shape[0] + 3, shape[0], replace=repeats) if indexed else None)
    (source_base, source), (out_base, out) = ends
    there, here = Mirror(source_base, devices[0]), Mirror(out_base, devices[1])
    (seam.copy if random.random() < 0.5 else waited)(there.of(source), here.of(out), *rows)
    out[... if rows[1] is None else rows[1]] = source if rows[0] is None else source[rows[0]]
    assert_array_equal(here.values(), out_base, f"{shape} {source.strides} {out.strides} {rows}")


def test_random_layouts_indices_and_dtypes(devices):
    random = np.random.default_rng(1)
    for _ in range(100):
        rank = random.integers(7)
        shape = tuple(int(n) for n in random.integers(1, 4 if rank > 3 else 9, rank))
        check_random_copy(random, devices, shape)


def test_the_same_at_a_size_that_is_staged(devices):
    random = np.random.default_rng(2)
    for shape in [(701, 301), (37, 3, 2001)] * 2:
        check_random_copy(random, devices, shape)


def test_a_source_may_repeat_its_elements(devices):
    base = np.arange(4000, dtype=np.int32)
    mirror = Mirror(base, devices[0])
    for source in [
        np.broadcast_to(base[:50], (7, 50)),
        np.broadcast_to(base[::500, None], (3, 8, 5)),
        sliding_window_view(base[:99], 40),
    ]:
        for rows in [None, [2, 0, 2]]:
            expected = source if rows is None else source[rows]
            out = seam.to_device(np.zeros(expected.shape, np.int32), devices[1])
            seam.copy(mirror.of(source), out, rows)
            assert_array_equal(out, expected)


def test_the_ends_may_be_one_array(device):
    for source, out, rows in [
        (np.s_[:-1], np.s_[1:], ()),
        (np.s_[::-1], np.s_[:], ()),
        (np.s_[:, ::2], np.s_[:, 1::2], ()),
        (np.s_[:], np.s_[:], ([0, 1, 2], [1, 2, 0])),
        (np.s_[:], np.s_[:], ([0, 4], [5, 2])),
    ]:
        base = np.arange(48).reshape(6, 8)
        mirror = Mirror(base, device)
        seam.copy(mirror.of(base[source]), mirror.of(base[out]), *rows)
        read, written = rows or (..., ...)
        base[out][written] = base[source][read].copy()
        assert_array_equal(mirror.values(), base)


def converted(values, dtype):
    out = np.empty(values.shape, dtype)
    seam.copy(values, out)
    return out


def test_every_pair_of_real_dtypes_converts():
    for first, second in itertools.product([*REALS, ml_dtypes.bfloat16], repeat=2):
        values = (np.arange(600) % 120).astype(first)
        assert_array_equal(converted(values, second), values.astype(second), strict=True)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("short", [np.float16, ml_dtypes.bfloat16])
def test_16_bit_floats_round_as_numpy_does(short):
    def check(values, dtype, like=None):
        ours, theirs = converted(values, dtype), (values if like is None else like).astype(dtype)
        known = ~np.isnan(theirs)
        assert_array_equal(np.isnan(ours), ~known)
        assert_array_equal(ours[known].view(np.uint8), theirs[known].view(np.uint8))

    every = np.arange(1 << 16, dtype=np.uint16).view(short)
    for dtype in [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]:
        check(every, dtype)
    ties = (every[:-1].astype(np.float64) + every[1:].astype(np.float64)) / 2
    singles = ties.astype(np.float32)
    check(ties, short, like=singles)
    check(np.array([65520, 1e300, -1e-300]), short)
    for way in [np.inf, -np.inf]:
        check(np.nextafter(singles, way), short)
        # Some versions of ml_dtypes round a double twice, so a float is the reference for that.
        check(np.nextafter(ties, way), short, like=np.nextafter(singles, way))
    check(np.random.default_rng(3).integers(0, 1 << 32, 1 << 18, np.uint32).view(np.float32), short)


def test_integers_saturate():
    assert converted(np.array([2**40, -(2**40), -7]), np.int32).tolist() == [
        2**31 - 1,
        -(2**31),
        -7,
    ]
    assert converted(np.array([np.nan, -1.5, 2.9, 1e9]), np.uint8).tolist() == [0, 0, 2, 255]
    assert converted(np.array([2**63 - 1]), np.uint64).tolist() == [2**63 - 1]


def test_indices_may_be_of_any_kind(device):
    table = np.arange(20).reshape(10, 2)
    kinds = [[5, 3, 1], (5, 3, 1), range(5, 0, -2), array.array("b", [5, 3, 1])]
    kinds += [np.array([1, 3, 5], np.uint8)[::-1], seam.to_device(np.int32([5, 3, 1]), device)]
    for rows in kinds:
        out = seam.to_device(np.zeros((3, 2), int), device)
        seam.copy(table, out, rows)
        assert_array_equal(out, table[[5, 3, 1]])
    seam.copy(table, out, [], [])
    assert_array_equal(out, table[[5, 3, 1]])


@pytest.mark.parametrize("copy", [seam.copy, seam.copy_async])
def test_a_refused_copy_writes_nothing(device, copy):
    source, out = np.ones((3, 2)), seam.to_device(np.zeros((3, 2)), device)
    for kind, message, arguments in [
        (ValueError, r"shape \(2, 3\) into \(3, 2\)", (source.T, out)),
        (ValueError, r"shape \(1, 2\) into \(3, 2\)", (source, out, [0])),
        (IndexError, r"source_index\[2\] is 3, but the array has 3", (source, out, [0, 1, 3])),
        (IndexError, r"out_index\[0\] is -1", (source, out, None, [-1, 0, 1])),
        (IndexError, "beyond the rows", (source, out, [0, 1, 1 << 70])),
        (IndexError, "source_index", (source, out, np.array([0, 1, 2**64 - 1], np.uint64))),
        (ValueError, "row 1 twice", (source, out, None, [1, 0, 1])),
        (TypeError, "not a mask", (source, out, [True, True, False])),
        (TypeError, "not bool", (source, out, np.ones(3, bool))),
        (TypeError, "integers", (source, out, [0.0, 1.0, 2.0])),
        (TypeError, r"shape \(3, 1\)", (source, out, np.zeros((3, 1), int))),
        (ValueError, "at least one axis", (np.float64(1), out, [0])),
        (TypeError, "complex128 to float64", (source.astype(complex), out)),
        (TypeError, "float8_e5m2 to float64", (source.astype(ml_dtypes.float8_e5m2), out)),
        (TypeError, "dtype object", (source.astype(object), out)),
        (TypeError, "the stream is 'main'", (source, out, None, None, "main")),
        (ValueError, "read-only", (out, np.frombuffer(bytes(48)).reshape(3, 2))),
        (
            ValueError,
            "share memory",
            (out, np.lib.stride_tricks.as_strided(source, strides=(0, 8))),
        ),
    ]:
        with pytest.raises(kind, match=message):
            copy(*arguments)
    assert not np.any(out) and source.all()


def test_unaligned_fields_of_records_are_copied(device):
    records = np.zeros(100, [("tag", "u1"), ("value", "f8")])
    seam.copy(seam.to_device(np.arange(100, dtype=np.float32), device), records["value"])
    assert_array_equal(seam.to_device(records["value"], device), np.arange(100))
    assert not records["tag"].any()


def test_a_pending_copy_keeps_its_arrays_until_it_is_waited_for(device):
    source = np.arange(1 << 20)
    alive = weakref.ref(source)
    out = seam.to_device(np.zeros_like(source), device)
    pending = seam.copy_async(source, out)
    del source
    gc.collect()
    assert alive() is not None
    pending.wait()
    assert alive() is None and pending.ready()
    pending.wait()
    assert_array_equal(out, np.arange(1 << 20))


def test_copies_of_the_same_bytes_keep_their_order(device):
    first, last = np.arange(1 << 20), np.zeros(1 << 20, int)
    between = seam.to_device(last, device)
    pending = [seam.copy_async(first, between), seam.copy_async(between, last)]
    del pending  # That waits.
    assert_array_equal(last, first)
    pending = seam.copy_async(-first, between)
    assert_array_equal(np.from_dlpack(between, device="cpu"), -first)
    assert pending.ready()
