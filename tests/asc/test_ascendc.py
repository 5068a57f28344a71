# ruff: noqa: PLC2401 - names in other scripts are under test
import ctypes
import os
import pathlib
import shlex
import subprocess

import asc
import numpy as np
import pytest
from asc.runtime.config import KernelType

from ascendcore import hookimpl, plugins
from ascendcore.ops import instructions
from on_chip import on_gm
from support import FILL_SCRIPT, command, fails, same

INCLUDE = pathlib.Path(__file__).parent / "include"
VECIN = asc.TPosition.VECIN


def translated(kernel, *arguments):
    """The text and the lowered IR of a launch, which does not run."""
    binding, walkers = plugins.registry().binding("ascendc"), []

    class Catcher:
        @hookimpl
        def ascendcore_launching(self, kernel):
            walkers.append(binding.lower(kernel))
            return True

    with plugins.registered(Catcher(), "catcher"):
        kernel[1](*arguments)
    (text,) = binding.backend.emit(walkers[0]).values()
    return text, walkers[0].kernel


def compile_(text, *flags):
    compiler = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", "-I", INCLUDE, "-x", "c++", "-", *flags]
    done = subprocess.run(compiler, input=text, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr


def every_row(n):
    asc.set_vector_mask(0, 255, dtype=asc.half, mode=asc.MaskMode.NORMAL)
    for fn, row in instructions.VECTOR.items():
        for target, source in row.types or [(asc.float32, asc.float16)]:
            dst, src = (asc.LocalTensor(asc.DataType(each.name)) for each in (target, source))
            operands = dst, *[src] * row.sources, *[2] * ("s" in row.operands), *[0] * (fn == "cast")
            record = (
                asc.CopyRepeatParams
                if fn == "copy"
                else (asc.UnaryRepeatParams, asc.BinaryRepeatParams)[row.sources == 2]
            )
            strides = (1, 8) if fn == "duplicate" else (record(n),)
            for lanes in ((n, 1, *strides), ([n], n, *strides), (0, 2, *strides, False), *[(n,)] * (fn != "copy")):
                getattr(asc, fn)(*operands, *lanes)


@asc.jit
def everything(x, listed, n):
    every_row(n)
    pipe, queue, plain = asc.TPipe(), asc.TQueBind(VECIN, asc.TPosition.VECOUT, 2), asc.TBuf(VECIN)
    pipe.init_buffer(queue, 2, 512)
    pipe.init_buffer(plain, n)
    a, bits, gm = queue.alloc_tensor(asc.half), plain.get(asc.uint8), on_gm(x)
    offsets, table = plain.get_with_offset(8, 32, asc.uint32), bits.reinterpret_cast(asc.uint64)
    event = pipe.alloc_event_id(asc.HardEvent.MTE2_V)
    asc.set_flag(asc.HardEvent.MTE2_V, event)
    asc.wait_flag(asc.HardEvent.V_MTE3, pipe.fetch_event_id(asc.HardEvent.V_MTE3))
    pipe.release_event_id(event, asc.HardEvent.MTE2_V)
    asc.data_copy(a, gm[n:], 16)
    asc.data_copy(a[16:], a, asc.DataCopyParams(1, n))
    asc.set_pad_value(1)
    asc.data_copy_pad(a, gm, asc.DataCopyExtParams(1, n), asc.DataCopyPadExtParams(asc.half, True, 1, 1, -0.5))
    asc.set_atomic_add(asc.half)
    asc.data_copy_pad(on_gm(gm.get_phy_addr(n)), a, asc.DataCopyParams(1, 2))
    asc.set_atomic_none()
    a.set_user_tag(a.get_user_tag() + a.get_size())
    queue.enque(a)
    if queue.has_idle_buffer():
        a = queue.deque(asc.half)
    a.set_size(asc.get_block_num())
    a.set_value(asc.get_block_idx(), a.get_value(1) * 2)
    asc.gather(a, a, offsets, 0, n)
    asc.gather(a, a, offsets, n, [5], 1, 8)
    asc.scatter(a, a, offsets, 0, 64, 1, 8)
    asc.gatherb(offsets, offsets, offsets, 1, asc.GatherRepeatParams())
    asc.brcb(a if n > 1 else plain.get(asc.half), a, n if n > 2 else 1, asc.BrcbRepeatParams())
    asc.compare(bits, a, a, asc.CMPMODE.LT, 128)
    asc.reset_mask()
    asc.compare_scalar(bits, a, 1, asc.CMPMODE.EQ, 0, 1, asc.UnaryRepeatParams(), False)
    asc.select(a, bits, a, 0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 0, 1, asc.BinaryRepeatParams(), False)
    asc.select(a, bits, a, a, asc.SelMode.VSEL_CMPMASK_SPR, n)
    asc.block_reduce_min(a, a, 1, [1], 1, 1, 8)
    asc.pair_reduce_sum(a, a, 1, [3], 1, 1, 8)
    asc.repeat_reduce_sum(a, a, 1, [3], 0, 1, 1, 8)
    asc.whole_reduce_sum(a, a, 0, 1, 1, 1, 8, False)
    asc.block_reduce_sum(a, a, 1, 0, 1, 1, 8)
    asc.set_mask_count()
    asc.whole_reduce_max(a, a, n, 1, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_VALUE)
    asc.reduce_max(a, a, a, n, True)
    asc.reduce_sum(a, a, a, [1], 2, 8)
    asc.transpose(a, a)
    asc.transpose(a, a, bits, asc.TransposeParamsExt(1, 2, 3, n, asc.TransposeType.TRANSPOSE_NCHW2NHWC))
    asc.trans_data_to_5hd([a[16]] * 16, [a.get_phy_addr(n)] * 16, asc.TransDataTo5HDParams())
    table.set_value(0, a.get_phy_addr() + 32)
    asc.trans_data_to_5hd(table, table, asc.TransDataTo5HDParams())
    asc.adv.quant(bits.reinterpret_cast(asc.int8), a, 2.0, 0.5, temp_buffer=bits)
    a.set_shape_info(asc.ShapeInfo(asc.array(asc.int32, [n, 64])))
    asc.adv.softmax(a, a, a, a, asc.adv.SoftmaxTiling())
    asc.adv.tanh(a, a, temp_buffer=bits)
    asc.adv.log(a, a, n, bits)
    asc.adv.exp(a, a, n, 8)
    asc.adv.power(a, a, a, 0)
    kept = asc.gather_mask(a, a, 1, False, 0, asc.GatherMaskParams())
    kept += asc.gather_mask(offsets, offsets, offsets, n > 1, n, asc.GatherMaskParams(1, n, 8, 1))
    asc.dump_tensor(a, asc.scalar_get_count_of_value(kept, 1), asc.scalar_get_sff_value(n, 0))
    a.set_value(asc.scalar_count_leading_zero(n), asc.scalar_cast(0.1, asc.half, asc.RoundMode.CAST_ODD))
    unordered, held = asc.TQue(VECIN, 0), asc.LocalTensor(asc.int32)
    unordered.alloc_tensor(held)
    unordered.deque(held)
    asc.sync_all(on_gm(asc.TensorDesc(asc.int32).get_data_ptr()), held, asc.count_bits_cnt_same_as_sign_bit(-n))
    queue.free_tensor(a)
    pipe.reset()
    members, desc = asc.ListTensorDesc(listed), asc.TensorDesc(asc.half)
    desc.set_shape_addr(asc.array(asc.uint64, 2))
    members.init(listed + 1, 56, 2)
    members.get_desc(desc, members.get_size() - 1)
    desc.get_data_obj().set_value(desc.get_dim() + desc.get_index(), on_gm(desc.get_data_ptr()).get_value(0))
    on_gm(members.get_data_ptr(0, asc.int64)).set_value(0, desc.get_shape(1) + desc.get_data_obj().get_size())
    gm.set_l2_cache_hint()
    asc.data_cache_clean_and_invalid(asc.CacheLine.SINGLE_CACHE_LINE, gm, asc.DcciDst.CACHELINE_OUT)
    asc.data_sync_barrier(asc.MemDsbT.ALL)
    asc.pipe_barrier(asc.PipeID.PIPE_V)
    asc.sync_all()
    asc.printf("%f\n", a.get_value(0))
    while n < 0:
        asc.trap()


@asc.jit
def automatic(x, n):
    for _ in range(n):
        fixed, sized = asc.LocalTensorAuto(x.dtype, 64), asc.LocalTensorAuto(x.dtype, n)
        asc.data_copy(fixed, on_gm(x), 64)
        asc.abs(sized, fixed, n)


@asc.jit(matmul_cube_only=True, kernel_type=KernelType.MIX_AIC_1_2)
def mixed(x, n):
    gm, scales = on_gm(x), on_gm(asc.TensorDesc(asc.uint64).get_data_ptr())
    if asc.ascend_is_aiv():
        asc.cross_core_set_flag(asc.get_sub_block_idx(), 2, asc.PipeID.PIPE_MTE3)
    else:
        asc.cross_core_wait_flag(asc.get_block_num(), 2, asc.PipeID.PIPE_MTE2)
        kind = asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.half)
        matmul = asc.adv.Matmul(kind, kind, kind)
        asc.adv.register_matmul(asc.TPipe(), x, matmul)
        matmul.init(asc.adv.TCubeTiling(m=n))
        matmul.set_org_shape(n, n, n)
        matmul.set_tensor_a(gm[n:], n > 1)
        matmul.set_tensor_b(1)
        matmul.set_quant_vector(scales)
        matmul.set_workspace(x, 64)
        if n > 2:
            matmul.set_bias(gm)
        with matmul.iterate(n > 3) as count:
            matmul.get_tensor_c(gm[count:], 1)
        matmul.iterate_all(gm, sync=False, wait_iterate_all=True)
    asc.sync_all(is_aiv_only=False)


@asc.jit
def batched(x, n):
    kind = asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, asc.half, False, asc.LayoutMode.BSNGD)
    matmul = asc.adv.Matmul(kind, kind, kind)
    asc.adv.register_matmul(asc.TPipe(), x, matmul, asc.adv.TCubeTiling(m=n))
    matmul.set_tensor_a(on_gm(x))
    matmul.set_tensor_b(on_gm(x))
    matmul.set_workspace(x, 64)
    matmul.iterate_batch(on_gm(x), 2, n, False)
    matmul.iterate_n_batch(n, 1, 1, False, sync=False)
    matmul.get_batch_tensor_c(1, 1, sync=False)


def vector_extras(x, n):
    gm, dense, at = on_gm(x), asc.BinaryRepeatParams(), asc.TPosition
    a, bits, words = asc.LocalTensor(asc.half), asc.LocalTensor(asc.uint8), asc.LocalTensor(asc.uint32)
    whole, flags = asc.LocalTensor(asc.int32), on_gm(asc.TensorDesc(asc.int32).get_data_ptr())
    asc.set_deq_scale(asc.LocalTensor(asc.uint64), asc.VdeqInfo([0.5] * 16, [n] * 16, [True] * 16))
    asc.set_deq_scale(0.5, n, True)
    asc.cast_deq(bits, asc.LocalTensor(asc.int16), n, 1, asc.UnaryRepeatParams())
    asc.set_deq_scale(0.5)
    asc.cast_deq(a, whole, n)
    asc.cast(a, whole, asc.RoundMode.CAST_NONE, n)
    asc.add_deq_relu(a, whole, whole, [n], 1, dense)
    asc.compare(a, a, asc.CMPMODE.LT, n, dense)
    asc.select(a, a, a, repeat_times=n, repeat_params=dense, sel_mode=asc.SelMode.VSEL_CMPMASK_SPR)
    asc.get_cmp_mask(bits)
    asc.set_cmp_mask(a)
    asc.select(a, bits, a, 1, dense)
    asc.sort32(a, a, words, n)
    asc.sort(a, a, words, a[n:], n, True)
    asc.mrg_sort(a, asc.MrgSortSrcList(asc.half, a, a[n:]), asc.MrgSort4Info([n, 1, 0, 0], True, 3))
    asc.adv.extract(a, words, a, asc.get_mrg_sort_result()[1] + asc.get_icache_preload_status())
    asc.bilinear_interpolation(a, a, words, a, n, 2, False, 1, 128, n, bits)
    asc.adv.rmsnorm(a, a, a, 0.5, asc.adv.RmsNormTiling(h_length=n), bits)
    asc.adv.axpy(a, a, 2, n, bits)
    asc.adv.digamma(a, a, n, bits[32:])
    asc.data_copy(gm, a, asc.Nz2NdParamsFull(1, n, 16, 1, n, 16, 1))
    asc.data_copy(a, gm, [asc.SliceInfo(0, n)], [asc.SliceInfo(n)], 1)
    pipe, outer, inner, queue = asc.TPipe(), asc.TBufPool(at.VECIN), asc.TBufPool(at.VECIN), asc.TQue(at.VECIN, 1)
    pipe.init_buf_pool(outer, n)
    outer.init_buf_pool(inner, 64, outer)
    inner.init_buffer(queue, 1, n)
    queue.enque(queue.deque(asc.half, at.GM, at.VECIN), at.VECOUT, at.GM)
    inner.reset()
    asc.ib_set(flags, whole, n, 0)
    asc.ib_wait(flags, whole, n, 0, False)
    asc.wait_pre_block(flags[n:], whole)
    asc.notify_next_block(flags, whole)
    asc.set_sys_workspace(asc.TensorDesc(asc.uint8).get_data_ptr())
    asc.data_cache_preload(on_gm(asc.TensorDesc(asc.uint64).get_data_ptr()), n)
    asc.init_soc_state()


def cube_by_hand(x, n):
    gm, at = on_gm(x), asc.TPosition
    a1, a2, b2 = (asc.LocalTensor(asc.half, position) for position in (at.A1, at.A2, at.B2))
    total, bias = asc.LocalTensor(asc.float32, at.CO1), asc.LocalTensor(asc.float32, at.C2)
    sizes = asc.MmadParams(n, 16, 16, unit_flag=0, cmatrix_source=False, cmatrix_init_val=n > 1)
    asc.data_copy(a1, gm, asc.Nd2NzParams(1, n, 16, 0, 16, n, 1, 0))
    asc.data_copy(bias, a1, asc.DataCopyParams(1, 1))
    asc.init_const_value(a1, asc.InitConstValueParams(1, n, 0, np.float16(2)))
    asc.load_data(a1, gm, asc.LoadData2DParams(n))
    asc.set_load_data_repeat(asc.LoadDataRepeatParam())
    asc.load_data(a2, a1, asc.LoadData3DParamsV2((n, 0, 0, 0)))
    asc.load_data_with_transpose(b2, a1, asc.LoadData2dTransposeParams(n))
    asc.set_hf32_mode(n > 1)
    asc.mmad(total, a2, b2, sizes)
    asc.mmad(total, a2, b2, bias, sizes)
    asc.fixpipe(gm, total, asc.FixpipeParamsV220(16, n, 16, 16, asc.QuantModes.F322F16))
    a1, a2, b2 = (each.reinterpret_cast(asc.int8) for each in (a1, a2, b2))
    asc.load_data_with_sparse(b2, a1, a1.reinterpret_cast(asc.uint8), asc.LoadData2DParams(n))
    asc.mmad_with_sparse(total.reinterpret_cast(asc.int32), a2, b2, sizes)
    quantised = asc.FixpipeParamsV220(32, n, 16, 16, asc.QuantModes.VQF322B8_PRE)
    asc.fixpipe(a1, total, a1.reinterpret_cast(asc.uint64), quantised, asc.FixpipeConfig.cfg_nz)


@asc.jit
def on_vector_cores(x, n):
    vector_extras(x, n)


@asc.jit(kernel_type=KernelType.AIC_ONLY)
def on_the_cube(x, n):
    cube_by_hand(x, n)


def test_every_op_is_printed_and_its_types_check():
    x = np.zeros(8, np.float16)
    texts, kernels = zip(
        translated(everything, x, [x], 1),
        *(translated(kernel, x, 1) for kernel in (automatic, mixed, batched, on_vector_cores, on_the_cube)),
        strict=True,
    )
    first, second, third, *_ = texts
    compile_("".join(texts), "-fsyntax-only")
    assert "for (int32_t count = 0; matmul.Iterate<true>(n > 3); ++count)" in third
    printed = {op.name for each in kernels for op in each.body.walk()}
    assert printed >= set(plugins.registry().binding("ascendc").hooks)
    assert "[] = {5UL, 0UL};" in first
    before, loop = second.split("for (")
    assert "pipe.InitBuffer(fixed_buffer, 64 * sizeof(half));" in before
    assert loop.count("PipeBarrier<PIPE_ALL>") == 2


@asc.jit
def main(half, out, N):
    new, 变量, int32_t, cursor = 0, 1, asc.number(100, asc.int8), on_gm(half)  # ends in a backslash \
    for block_idx in range(N, 0, -2):
        new, 变量 = 变量, new + 变量 * cursor.get_value(0) % 7 - (block_idx << 2 >> 1)
        if new > 3 and not block_idx == 5:  # noqa: SIM201
            cursor = cursor[1:]
        else:
            int32_t += int32_t / 3
    wide = asc.number(1, asc.int64)
    while wide < 2**40:
        wide = wide * -(N - 12) + (new if wide & 1 else -变量) % 2
    results = new if N > 5 else N, 变量, int32_t, wide, cursor.get_value(0), N - (N - 1) * (2 - N) / -3
    for k in asc.static_range(6):
        on_gm(out).set_value(k, results[k])
    asc.printf('"??/ \\ é\t%d%%\n', N)


def test_scalars_and_control_flow_mean_the_same_in_the_text(tmp_path, capfd):
    x, (expected, got) = np.arange(3, 19, dtype=np.int32), np.zeros((2, 6), np.int64)
    main[1](x, expected, 9)
    printed = capfd.readouterr().out
    compile_(translated(main, x, got, 9)[0], "-shared", "-fPIC", "-o", tmp_path / "main.so")
    ctypes.CDLL(str(tmp_path / "main.so")).main_kernel(x.ctypes, got.ctypes, 9)
    ctypes.CDLL(None).fflush(None)
    same(got, expected)
    assert capfd.readouterr().out == printed == '"??/ \\ é\t9%\n'


@asc.jit
def growing(n):
    for i in range(n):
        asc.LocalTensorAuto(asc.half, i)


def test_an_automatic_tensor_cannot_grow_on_the_device():
    with fails("unsupported", "one size for all trips", at="LocalTensorAuto"):
        translated(growing, 3)


def test_a_cube_only_kernel_lacks_the_batches_of_a_mixed_one():
    with fails("unsupported", "no iterate_batch with sizes in a cube-only kernel", at="iterate_batch"):
        translated(asc.jit(matmul_cube_only=True)(batched.fn), np.zeros(8, np.float16), 1)


@pytest.mark.parametrize("example", ["gather", "concatenate", "matmul_relu"])
def test_emit_writes_the_examples_and_runs_them(tmp_path, example):
    script = pathlib.Path(__file__).parents[2] / "examples" / f"pyasc_{example}.py"
    done = command("emit", "--backend", "ascendc", "-o", "out put", script, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "matches NumPy\n")
    (path,) = (tmp_path / "out put").iterdir()
    compile_(path.read_text(encoding="utf-8"), "-fsyntax-only")


def test_a_triton_kernel_is_refused(tmp_path):
    (tmp_path / "fill.py").write_text(FILL_SCRIPT)
    done = command("emit", "--backend", "ascendc", "-o", "out", "fill.py", 10, cwd=tmp_path)
    assert done.returncode == 1
    assert "error[unsupported]: backend 'ascendc' has no hook" in done.stderr
