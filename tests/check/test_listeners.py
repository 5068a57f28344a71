import types

import numpy as np
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al

import ascendcore
from ascendcore import plugins
from ascendcore.backend import implements
from ascendcore.diagnostics import Diagnostic
from ascendcore_numpy.check import movement, undefined
from ascendcore_numpy.events import per_launch
from ascendcore_numpy.shadows import shadowed, shadows
from support import fails, same


@triton.jit
def kernel(x, out, START: tl.constexpr):
    lane = tl.program_id(0) * 2 + tl.arange(0, 2)
    tl.store(out + lane, tl.load(x + lane, mask=lane < 3, other=0))
    tl.atomic_add(out + lane, al.gather_out_to_ub(x, tl.arange(0, 2), 4, 0, (1,), (4,), (START,)))


def listening(backend, listener):
    plugin = types.SimpleNamespace(access=implements(backend)(listener))
    return plugins.registered(plugin, "listener")


def test_a_listener_on_numpy_hears_of_every_access():
    heard = []

    def access(access):
        heard.append((access.kind, access.buffer.name, access.lanes(access.offsets).tolist()))

    with listening("numpy", access), ascendcore.use("numpy"):
        kernel[(2,)](np.ones(4, np.float32), np.zeros(4, np.float32), 0)
    whole = [0, 1, 2, 3]
    assert heard == [
        ("load", "x", whole[:3]),
        ("store", "out", whole),
        ("load", "x", [0, 1] * 2),
        ("atomic", "out", whole),
    ]


def test_a_plugin_adds_a_check_of_its_own(found):
    def access(access):
        if access.kind == "store" and (lane := access.first_live(access.values == 0)):
            access.report(Diagnostic("stored-zero", f"at offset {access.offset(lane)}", access.location), lane)

    out = np.zeros(4, np.float32)
    with listening("check", access):
        found(kernel[(2,)], np.ones(4, np.float32), out, 0)
    assert "warning[stored-zero]: at offset 3" in found.text
    same(out, [2, 2, 2, 1])


@triton.jit
def indirect(ids, out):
    tl.store(out + tl.load(ids + tl.program_id(0)), tl.program_id(0))


def test_a_plugin_keeps_state_and_shadows_of_its_own(found):
    def stores(ctx):
        return []

    def load():
        tile = yield
        return shadowed(tile, {"loaded": np.ones(tile.shape, np.int8)})

    def cast(tile):
        return shadowed((yield), {"loaded": shadows(tile).get("loaded")})

    def binary(lhs, rhs):
        return shadowed((yield), {"loaded": (shadows(lhs) | shadows(rhs)).get("loaded")})

    def access(access):
        if "loaded" in shadows(access.offsets):
            per_launch(access.ctx, stores).extend(access.lanes(access.offsets).tolist())

    told = []

    def finish(ctx):
        told.append(per_launch(ctx, stores))

    wrappers = {each.__name__: implements("check", wrapper=True)(each) for each in (load, cast, binary)}
    listeners = {each.__name__: implements("check")(each) for each in (access, finish)}
    with plugins.registered(types.SimpleNamespace(**wrappers, **listeners), "taint"):
        assert found(indirect[(2,)], np.int32([1, 0]), np.zeros(2)) == []
        assert [code for code, _ in found(indirect[(2,)], np.int32([1, 1]), np.zeros(2))] == ["race"]
    assert told == [[1, 0], [1, 1]]


def test_a_known_difference_of_the_device_is_an_error():
    with fails("device-differs"):
        kernel[(1,)](np.ones(8, np.float32), np.zeros(4, np.float32), 2)


def test_every_op_that_computes_from_a_tile_passes_marks_on():
    without_a_tile = "alloc buffer_address constant core_index find_buffer iota num_programs program_id sub_vec_id"
    without_a_tile += " tensor_desc_get_data_ptr tensor_desc_get_dim tensor_desc_get_index"
    unchanged_or_new = "branch for_loop load_window receive retype while_loop"
    registry = plugins.registry()
    giving = {name for name in registry.binding("check").hooks if registry.ops[name].signature.return_annotation}
    assert giving - {*vars(movement), *vars(undefined), *without_a_tile.split(), *unchanged_or_new.split()} == set()
