import json
import pathlib

import numpy as np
import pypto
import pytest

import ascendcore
from ascendcore import plugins
from ascendcore_codegen import emit
from ascendcore_codegen.tileop import IndexOutCast
from support import command, fails

HERE = pathlib.Path(__file__).parent
CASES = {case["id"]: case for case in json.loads((HERE / "indexoutcast-cases.json").read_text("utf-8"))["cases"]}
CONFIGS = {
    "tile_tensor": {},
    "dynamic_aligned": {"codegen_support_tile_tensor": False, "support_dynamic_aligned": True},
    "dynamic_unaligned": {"codegen_support_tile_tensor": False},
    "static": {"codegen_support_tile_tensor": False},
}
TYPES = {"DT_FP32": "float32", "DT_FP16": "float16", "DT_BF16": "bfloat16", "DT_INT32": "int32", "DT_INT64": "int64"}


@pytest.fixture
def emitted(tmp_path, capsys):
    """The statement and the warnings for a kernel that updates a cache with these fields."""

    def run(form, cache_mode, block_size, gm_shape, src_shape, index_shape, tile=None, slot=0, options=None, **fields):
        @pypto.frontend.jit(codegen_options=options)
        def kernel(cache: pypto.Tensor(), slots: pypto.Tensor(), rows: pypto.Tensor()):
            pypto.set_vec_tile_shapes(*(tile or src_shape))
            for _ in [0] if form == "static" else pypto.loop(2):
                pypto.scatter_update(cache, -2, slots, rows, cache_mode=cache_mode, block_size=block_size)

        cache, rows = (np.zeros(shape, TYPES[fields["src_dtype"]]) for shape in (gm_shape, src_shape))
        with plugins.registered(emit._Writer("tileop", tmp_path), "emit"), ascendcore.use(**CONFIGS[form]):
            kernel(cache, np.full(index_shape, slot, TYPES[fields["index_dtype"]]), rows)
        return (tmp_path / "kernel.cpp").read_text().splitlines(keepends=True)[-1], capsys.readouterr().err

    return run


@pytest.mark.parametrize("name", CASES)
def test_what_the_wheel_printed(name):
    assert IndexOutCast(**CASES[name]["fields"]).render() == CASES[name]["expected"]


@pytest.mark.parametrize("name", CASES)
def test_the_fields_of_a_real_kernel(name, emitted):
    """The wheel spells the address as later versions only fall back to, and numbers its own tensors."""
    fields, expected = CASES[name]["fields"], CASES[name]["expected"]
    rank, base = len(fields["src_shape"]), fields.get("gm_coa_base")
    expected = expected.replace(
        f"GET_PARAM_ADDR(param, 2, {base})", f"(RUNTIME_GET_PARAM_ADDR(RUNTIME_param, 2, {base}))"
    )
    for k in range(4):
        expected = expected.replace(f"sym_6_dim_{k}", f"(RUNTIME_COA_GET_PARAM_VALID_SHAPE({rank}, 1, {k}))")
        expected = expected.replace(f"sym_9_dim_{k}", f"(RUNTIME_COA_GET_PARAM_VALID_SHAPE(2, {2 + 4 * rank}, {k}))")
    assert emitted(**fields)[0] == expected


@pytest.mark.parametrize(
    ("name", "changes", "fragment"),
    [
        ("static-PA_BSND-2d", {}, "crashes on an index tile of 2 x 2"),
        ("static-PA_BSND-2d", {"tile": (2, 16)}, None),
        ("static-PA_BSND-2d", {"tile": (2, 16), "slot": -1}, "wild address"),
        ("dynamic_aligned-PA_BSND-2d", {"tile": (1, 16), "slot": -1}, "loses the rest"),
        ("tile_tensor-PA_BSND-2d", {"tile": (2, 16), "slot": -1}, None),
        ("dynamic_aligned-PA_BSND-4d", {}, "does not compile"),
        ("dynamic_aligned-PA_BSND-4d", {"tile": (2, 1, 1, 20)}, None),
        ("dynamic_unaligned-PA_BSND-4d", {}, None),
        ("tile_tensor-PA_BNSD-4d", {}, "by elements"),
        ("dynamic_aligned-PA_BNSD-4d", {"slot": -1}, None),
        ("tile_tensor-PA_NZ-2d", {}, "unbroken"),
        ("static-PA_NZ-2d", {}, None),
        ("static-PA_NZ-2d", {"gm_shape": (8, 48), "src_shape": (2, 48)}, "only 32 of the 48"),
    ],
)
def test_device_differs(name, changes, fragment, emitted):
    _, warnings = emitted(**CASES[f"wheel-{name}"]["fields"] | changes)
    assert ("device-differs" in warnings) == bool(fragment)
    assert (fragment or "") in warnings


def test_the_kernels_options_come_before_the_config(emitted):
    fields = CASES["wheel-dynamic_unaligned-PA_BNSD-4d"]["fields"]
    line, _ = emitted(**fields, options={"support_dynamic_aligned": True})
    assert line.startswith(CASES["wheel-dynamic_aligned-PA_BNSD-4d"]["expected"].partition("(")[0])


def test_a_tile_that_the_device_refuses(emitted):
    with fails("compile", "must divide", at="scatter_update"):
        emitted(**CASES["wheel-static-PA_BSND-2d"]["fields"], tile=(3, 16))


def test_optional_fields():
    fields = CASES["wheel-dynamic_aligned-PA_BSND-2d"]["fields"]
    line = IndexOutCast(**fields | {"src_offset": 16, "gm_offset_exprs": None}).render()
    assert "UB_S0_E256 + 16, (__ubuf__ int64_t*)UB_S256_E320, " in line
    assert line.endswith(" 0, 0, GET_PARAM_OFFSET_2(param, 2, 28));\n")
    bare = CASES["wheel-tile_tensor-PA_NZ-2d"]["fields"] | {"gm_offset_exprs": None}
    assert IndexOutCast(**bare).render().endswith("Coord2Dim(0, 0));\n")
    for changes, fragment in [
        ({"cache_mode": "NZ"}, "unknown cache mode"),
        ({"gm_shape": [1] * 5}, "rank 1 to 4"),
        ({"form": "dynamic_unaligned"}, "needs the field 'src_valid_shape'"),
    ]:
        with pytest.raises(ascendcore.AscendcoreError, match=fragment):
            IndexOutCast(**fields | changes).render()


def test_the_example_is_compiled_once(tmp_path):
    done = command(
        "emit", "--backend", "tileop", "-o", ".", HERE.parents[1] / "examples/paged_kv_cache.py", cwd=tmp_path
    )
    assert (done.stdout.count("compiling"), done.stdout.count("matches NumPy")) == (1, 3)
    assert "TIndexOutcast<2, 8>(" in (tmp_path / "append_keys.cpp").read_text()


def test_a_kernel_with_no_update_gets_no_file(tmp_path):
    script = "import numpy, pypto\n@pypto.jit\ndef double(x):\n    x[:] = x * 2.0\ndouble(numpy.ones(8))\n"
    (tmp_path / "script.py").write_text(script)
    done = command("emit", "--backend", "tileop", "-o", "out", "script.py", cwd=tmp_path)
    assert "double has nothing for backend 'tileop'" in done.stderr
    assert not (tmp_path / "out").exists()
