import hashlib
import json
import math
import os

import pytest

BYTES = {0: 1, 6: 4}  # of ExecuTorch's uint8 and float


@pytest.fixture
def inputs(built):
    return [
        {"file": str(built / f"input{i}.bin"), "offset": 0, "scalarType": 6, "shape": shape}
        for i, shape in enumerate([[1, 2, 6, 5], [1, 4, 6, 5]])
    ]


def contents(index, file):
    data = file.read_bytes()
    return [
        (
            [tensor[key] for key in ("name", "instruction", "scalarType", "shape")],
            data[tensor["offset"] :][: math.prod(tensor["shape"]) * BYTES[tensor["scalarType"]]],
        )
        for tensor in index
    ]


@pytest.fixture
def dumps_as_executorch_does(built, inputs, tmp_path):
    expected = contents(json.loads((built / "expected.json").read_text()), built / "expected.bin")
    return lambda bridge: (
        contents(bridge.run(inputs, tmp_path / "dump")["ok"], tmp_path / "dump") == expected
    )


def test_dump_equals_that_of_executorchs_runtime(start, dumps_as_executorch_does):
    assert dumps_as_executorch_does(start())


def test_dump_holds_both_partitions_the_cpu_and_the_output(start, inputs, tmp_path):
    index = start().run(inputs, tmp_path / "dump")["ok"]
    assert {t["instruction"] for t in index if t["kind"] == "delegate"} == {0, 2}
    assert [t["kind"] for t in index if t["instruction"] == 1] == ["value"]
    assert index[-1]["kind"] == "output"
    assert all(t["offset"] % 64 == 0 for t in index)


def test_any_number_of_samples(start, inputs, tmp_path, dumps_as_executorch_does):
    bridge = start()
    (tmp_path / "zeros").write_bytes(bytes(1000))
    zeros = [given | {"file": str(tmp_path / "zeros"), "offset": 64} for given in inputs]
    for _ in range(100):
        assert "ok" in bridge.run(zeros, tmp_path / "other")
        assert dumps_as_executorch_does(bridge)
    assert (tmp_path / "other").read_bytes() != (tmp_path / "dump").read_bytes()


def test_too_few_inputs_do_not_reuse_the_last(start, inputs, tmp_path, dumps_as_executorch_does):
    bridge = start()
    assert dumps_as_executorch_does(bridge)
    reply = bridge.run(inputs[:1], tmp_path / "dump")
    assert reply == {"error": "the program takes 2 inputs, but the sample has 1"}


def test_damage_inside_the_context_binary(built, start, tmp_path):
    whole = (built / "program.pte").read_bytes()
    damaged = bytearray(whole)
    damaged[len(whole) // 3] ^= 1
    (tmp_path / "damaged.pte").write_bytes(damaged)
    bridge = start(tmp_path / "damaged.pte", sha256=hashlib.sha256(whole).hexdigest())
    assert "the program is damaged" in bridge.greeting["error"]
    assert bridge.process.wait() == 1


def test_program_for_another_soc(start):
    assert "compiled for SM8850, not for SM8550" in start(soc="SM8550").greeting["error"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [1, 2, 5, 6]}, "shape [1,2,5,6]; the program takes 6 and [1,2,6,5]"),
        ({"scalarType": 3}, "has scalar type 3"),
        ({"offset": 4}, "cannot read 240 bytes"),
        ({"file": "absent.bin"}, "from absent.bin"),
    ],
)
def test_bad_input_spoils_one_sample_only(
    start, inputs, tmp_path, dumps_as_executorch_does, change, message
):
    bridge = start()
    assert message in bridge.run([inputs[0] | change, inputs[1]], tmp_path / "dump")["error"]
    assert dumps_as_executorch_does(bridge)


def test_full_disk(start, inputs, dumps_as_executorch_does):
    bridge = start()
    assert "No space left" in bridge.run(inputs, "/dev/full")["error"]
    assert dumps_as_executorch_does(bridge)


def test_malformed_request(start, dumps_as_executorch_does):
    bridge = start()
    assert "parse error" in bridge.send("{")["error"]
    assert dumps_as_executorch_does(bridge)


@pytest.mark.parametrize("share", [0, 0.01, 0.5])
def test_truncated_program(built, start, tmp_path, share):
    whole = (built / "program.pte").read_bytes()
    (tmp_path / "short.pte").write_bytes(whole[: int(len(whole) * share)])
    bridge = start(tmp_path / "short.pte")
    assert "error" in bridge.greeting
    assert bridge.process.wait() == 1


def test_unknown_method(start):
    assert "could not load the method 'decode'" in start(method="decode").greeting["error"]


def test_missing_qnn_library_is_named_in_the_log(start):
    bridge = start(env=os.environ | {"LD_LIBRARY_PATH": ""})
    assert "could not load" in bridge.greeting["error"]
    assert "libQnnHtp.so" in bridge.log.read_text()


def test_ends_with_its_parent(start):
    bridge = start()
    bridge.process.stdin.close()
    bridge.process.stdin = None
    assert bridge.process.wait(timeout=60) == 0
