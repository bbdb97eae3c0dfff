"""Values that cross the border, in both directions."""

import collections
import dataclasses
import pickle
import re
import subprocess
import sys

import extension
import jax
import ml_dtypes
import numpy as np
import pytest
import torch
from tensordict import TensorDict

jax.config.update("jax_enable_x64", True)

TYPES = ["Action", "Composites", "DynTensor", "Elements", "Nested", "Statics", "Tokens"]


def tokens(**changes):
    return {
        "ids": np.array([[7, 8, 9], [5, 0, 0]]),
        "mask": np.array([[True, True, True], [True, False, False]]),
        "weight": np.array([1, 2], np.float32),
    } | changes


def fields(value):
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def map_arrays(function, value):
    def inner(part):
        return map_arrays(function, part)

    if dataclasses.is_dataclass(value):
        return type(value)(*map(inner, fields(value).values()))
    if isinstance(value, dict):
        return {key: inner(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(inner, value))
    is_numeric = isinstance(value, torch.Tensor) or isinstance(value, np.ndarray) and value.dtype != object
    return function(value) if is_numeric else value


def backwards_in_memory(array):
    return np.flip(np.flip(array).copy()) if array.ndim else array


def in_the_other_byte_order(array):
    return array.astype(array.dtype.newbyteorder()) if array.dtype.isbuiltin == 1 else array


class OnlyDLPack:
    def __init__(self, array, device=(1, 0)):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = lambda: device


@pytest.mark.parametrize("name", TYPES)
def test_every_sample_comes_back_equal(name):
    layouts = [np.copy, lambda array: array.copy("F"), backwards_in_memory, in_the_other_byte_order]
    for seed in range(60):
        value = extension.sample(name, seed, False)
        forms = [value, extension.sample(name, seed, True), pickle.loads(pickle.dumps(value))]
        forms += [map_arrays(layout, value) for layout in layouts]
        if seed < 10:
            forms.append(map_arrays(jax.device_put, value))
        for form in forms:
            assert extension.is_sample(name, seed, form), (seed, form)
    assert not all(extension.is_sample(name, seed, value) for seed in range(3))


def test_python_sees_the_numbers_and_dtypes_that_it_gave():
    for dtype in ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float16", "uint16", "complex64"]:
        array = extension.echo("DynTensor", torch.tensor([1.0, 6.0]).to(getattr(torch, dtype)))
        assert array.dtype == np.dtype(getattr(ml_dtypes, dtype, dtype))
        assert array.tolist() == [1, 6]
    assert extension.echo("DynTensor", torch.tensor([1 + 2j]).conj()).tolist() == [1 - 2j]
    assert extension.echo("DynTensor", torch.arange(6).view(2, 3).T).tolist() == [[0, 3], [1, 4], [2, 5]]
    assert extension.echo("DynTensor", np.broadcast_to(7, (2, 2))).tolist() == [[7, 7], [7, 7]]
    assert extension.echo("DynTensor", OnlyDLPack(np.arange(5)[::2])).tolist() == [0, 2, 4]
    for dtype in [str, object, np.dtypes.StringDType()]:
        assert extension.echo("DynTensor", np.array(["é", ""], dtype)).tolist() == ["é", ""]


def test_each_kind_of_record_is_taken():
    given = tokens()
    renamed = {"input_ids": given["ids"], "attention_mask": given["mask"], "weight": given["weight"]}
    for form in [
        given,
        renamed,
        collections.namedtuple("Other", given)(**given),
        dataclasses.make_dataclass("Other", given)(**given),
        TensorDict(given, batch_size=[2]),
    ]:
        value = extension.round_trip(form)
        assert type(value) is extension.Tokens
        np.testing.assert_equal(fields(value), given)
    with pytest.raises(dataclasses.FrozenInstanceError):
        value.ids = None


def test_variants_are_subclasses():
    move = extension.echo("Action", {"Move": {"to": np.zeros(3, np.float32)}})
    assert type(move) is extension.Action.Move and isinstance(move, extension.Action)
    assert move.speed is None
    assert extension.echo("Action", "None") == extension.Action.None_()
    assert extension.echo("Action", {"Tokens": tokens()})._0.ids.shape == (2, 3)


def changed(name, **changes):
    return fields(extension.sample(name, 0, False)) | changes


def ragged(values, *row_splits):
    return changed("Composites", any={"values": np.array(values), "row_splits": list(map(np.array, row_splits))})


def holding_itself():
    value = changed("Nested")
    value["children"] = [value]
    return value


@pytest.mark.parametrize(
    ("name", "value", "kind", "message"),
    [
        ("Tokens", tokens(mask=np.ones((1, 3), bool)), ValueError, "Tokens.mask: .*`batch`"),
        ("Tokens", tokens(ids=np.full((2, 3), 1000)), ValueError, "Tokens.ids: .*1000"),
        ("Tokens", tokens(weight=np.ones(2)), TypeError, "Tokens.weight: .*f32.*f64"),
        ("Tokens", tokens(weight=[1.0, 2.0]), TypeError, "Tokens.weight: .*numpy.asarray.*`list`"),
        ("Tokens", tokens(weight=torch.ones(2, device="meta")), ValueError, "Tokens.weight: .*CPU.*meta"),
        ("Tokens", tokens(weight=OnlyDLPack(np.ones(2), (2, 0))), ValueError, "Tokens.weight: .*CPU"),
        ("Tokens", tokens(weight=torch.ones(2, requires_grad=True)), ValueError, "Tokens.weight: .*detach"),
        ("Tokens", tokens(weight=np.ma.masked_all(2, np.float32)), TypeError, "Tokens.weight: .*mask"),
        ("Tokens", tokens(mask=np.full((2, 3), 2, np.uint8).view(bool)), ValueError, "Tokens.mask: "),
        ("Tokens", tokens(wieght=1), TypeError, 'is it "weight"'),
        ("Tokens", tokens(input_ids=1), TypeError, "under one name"),
        ("Tokens", {"mask": tokens()["mask"]}, TypeError, "Tokens.ids: .*also missing: `weight`"),
        ("Tokens", tuple(tokens().values()), TypeError, "a dict or a dataclass"),
        ("Statics", changed("Statics", rate=1e300), ValueError, "Statics.rate: .*f32"),
        ("Statics", changed("Statics", wide=2**53 + 1), ValueError, "Statics.wide: "),
        ("Statics", changed("Statics", int=256), ValueError, "Statics.int: .*256"),
        ("Statics", changed("Statics", int=1.5), ValueError, "Statics.int: .*1.5"),
        ("Statics", changed("Statics", int=1 << 200), ValueError, "Statics.int: .*128 bits"),
        ("Statics", changed("Statics", flag=1), ValueError, "Statics.flag: "),
        ("Composites", ragged([1, 2], [0, 3]), ValueError, "Composites.any: "),
        ("Composites", changed("Composites", any={"values": np.ones(1)}), TypeError, "no `row_splits`"),
        ("Action", {"Jump": None}, TypeError, 'unknown variant "Jump"'),
        ("Nested", changed("Nested", by_name={"a": None}), TypeError, r'Nested.by_name\["a"\]: '),
        ("Nested", holding_itself(), ValueError, "levels"),
        ("DynTensor", np.zeros(1, "datetime64[s]"), TypeError, "datetime64"),
        ("DynTensor", np.array([1], object), TypeError, "`str`"),
        ("DynTensor", np.broadcast_to(0, (1 << 55,)), ValueError, "cannot allocate"),
    ],
)
def test_a_fault_is_raised_with_its_path(name, value, kind, message):
    with pytest.raises(kind, match=message):
        extension.echo(name, value)


def test_what_cannot_come_back_does_not_go_out():
    with pytest.raises(ValueError, match="Tokens.mask"):
        extension.torn()
    with pytest.raises(ValueError, match="Statics.hidden"):
        extension.with_a_changed_opaque_field()


def test_python_cannot_change_a_value_that_rust_keeps():
    def numbers(value):
        return map_arrays(lambda tensor: tensor.flatten().view(torch.uint8).tolist(), value[0].any), map_arrays(
            torch.Tensor.tolist, value[1]
        )

    given = ragged([1, 2, 3], [0, 1, 3]), tokens()
    kept = extension.Kept(*given)
    before = numbers(kept.get())
    assert before[1].ids == [[7, 8, 9], [5, 0, 0]]
    map_arrays(lambda array: array.fill(0), given)
    map_arrays(torch.Tensor.zero_, kept.get())
    assert numbers(kept.get()) == before


def test_only_memory_that_nothing_shares_is_handed_over():
    arrays, addresses = extension.with_addresses()
    is_the_same = [array.ctypes.data == address for array, address in zip(arrays, addresses)]
    # Of the last two, which share their memory, the first is copied. The second then has it alone.
    assert is_the_same == [True, True, True, False, False, True]
    arrays[4][0] = 9
    assert arrays[5].tolist() == [1, 2]


def test_the_stubs_give_mypy_the_types(tmp_path):
    stubs = extension.stubs(False)
    assert 'ids: jaxtyping.Int64[numpy.ndarray, "*batch seq"]' in stubs
    assert 'real: jaxtyping.Float[numpy.ndarray, "2*n 3"]' in stubs
    (tmp_path / "classes.pyi").write_text(stubs)
    (tmp_path / "with_torch.pyi").write_text(extension.stubs(True))
    (tmp_path / "use.py").write_text(
        "import classes, with_torch\n"
        "def rank(action: classes.Action.Tokens) -> int: return action._0.ids.ndim\n"
        "def size(tokens: with_torch.Tokens) -> int: return tokens.ids.numel()\n"
        "def wrong(tokens: classes.Tokens) -> str: return tokens.ids\n"
    )
    mypy = [sys.executable, "-m", "mypy", "--strict", "."]
    report = subprocess.run(mypy, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert re.findall(r"^(\S+): error", report, re.MULTILINE) == ["use.py:4"], report

    with pytest.raises(ValueError, match="`Tokens` is taken"):
        extension.stubs_with_a_name_twice()
