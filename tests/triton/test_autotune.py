import importlib

import numpy as np
import torch
import triton
import triton.language as tl
from triton.runtime.libentry import libentry

import ascendcore
from support import fails, same


@triton.jit
def count_up(out, n, BLOCK: tl.constexpr, WHOLE: tl.constexpr = False):
    tl.static_assert(BLOCK < 100)
    lane = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + lane, lane, mask=None if WHOLE else lane < n)


def configs(*blocks, **options):
    return [triton.Config({"BLOCK": block}, num_warps=2, multibuffer=True, **options) for block in blocks]


def covering(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def test_the_first_config_that_survives_and_compiles_runs_once():
    hooked = []
    pruning = {"early_config_prune": lambda found, args, **_: [c for c in found if c.kwargs["BLOCK"] >= args["n"]]}
    tuned = triton.autotune(configs(4, 128, 16, 32, pre_hook=hooked.append), ["n"], pruning, reset_to_zero=["out"])
    kernel = libentry()(tuned(triton.heuristics({"WHOLE": lambda args: args["n"] % args["BLOCK"] == 0})(count_up)))
    out = np.ones(10, np.int32)
    kernel[covering](out, 10)
    same(out, np.arange(10))
    assert kernel.best_config.kwargs == {"BLOCK": 16}
    assert [(args["n"], args["BLOCK"]) for args in hooked] == [(10, 16)]


def test_a_performance_model_picks_among_them():
    pruning = {"perf_model": lambda BLOCK, **_: abs(BLOCK - 8), "top_k": 1}
    kernel = triton.autotune(configs(4, 8, 16), key=[], prune_configs_by=pruning)(count_up)
    kernel[covering](np.zeros(4, np.int32), n=4)
    assert kernel.best_config.kwargs == {"BLOCK": 8}


def test_a_setting_runs_every_config_and_compares():
    out = np.ones(12, np.int32)
    with ascendcore.use(autotune="all"):
        triton.autotune(configs(4, 8), ["n"])(count_up)[covering](out, 12)
        same(out, np.arange(1, 13))
        with fails("configs-differ", "'out' at offset 8", "BLOCK: 4", "BLOCK: 8"):
            triton.autotune(configs(4, 8), ["n"])(count_up)[lambda meta: (12 // meta["BLOCK"],)](out, 12)
    same(out, np.arange(1, 13))


def test_what_autotune_refuses():
    out = np.zeros(4, np.int32)
    with fails("compile", "static assertion"):
        triton.autotune(configs(128, 256), [])(count_up)[covering](out, 4)
    with fails("compile", "'BLOCK' is given by the launch and by a config"):
        triton.autotune(configs(4), [])(count_up)[covering](out, 4, BLOCK=4)


@triton.jit
def number(out, n, BLOCK: tl.constexpr, SUB: tl.constexpr, START: tl.constexpr = 5):
    for offset in range(0, BLOCK, SUB):
        lane = tl.program_id(0) * BLOCK + offset + tl.arange(0, SUB)
        tl.atomic_add(out + lane, START + lane, mask=lane < n)


def test_with_no_configs_block_sizes_are_chosen_for_each_size():
    importlib.import_module("triton.backends.ascend.runtime")
    kernel = triton.autotune([], {"x": "n"}, hints={"split_params": {"x": "BLOCK"}})(number)
    for n in (100, 2_200_000):  # small blocks would need too many programs for the second
        out = np.zeros(n, np.int32)
        kernel[covering](out, n)
        same(out, 5 + np.arange(n))


def test_a_result_that_depends_on_the_chosen_size_is_refused():
    with fails("configs-differ", "BLOCK: 32", "BLOCK: 64"):
        triton.autotune([], ["n"])(number)[(1,)](np.zeros(100, np.int32), 100)


class Racing(triton.runtime.Autotuner):
    """Picks the fastest config itself, as the tuners of some libraries do."""

    def run(self, *args, **kwargs):
        self.nargs = dict(zip(self.arg_names, args, strict=False))
        times = {config: self._bench(*args, config=config, **kwargs) for config in self.prune_configs(kwargs)}
        self.best_config = min(times, key=times.get)
        return self.fn.run(*args, **kwargs, **self.best_config.all_kwargs())


def test_a_subclass_finds_the_members_that_it_has_in_triton():
    pruning = {"early_config_prune": lambda found, args, **_: [c for c in found if c.kwargs["BLOCK"] >= args["n"]]}
    kernel = Racing(count_up, count_up.arg_names, configs(4, 128, 16, 32), ["n"], None, ["out"], None, print, pruning)
    assert (kernel.user_defined_pre_hook, kernel.user_defined_post_hook, kernel.restore_value) == (False, True, ["out"])
    out = np.zeros(10, np.int32)
    kernel[covering](out, 10)
    same(out, np.arange(10))
    assert ({kernel.best_config}, kernel.base_fn) == ({*configs(16)}, count_up.fn)


def test_a_warm_up_runs_nothing_and_can_be_launched():
    out = torch.zeros(6, dtype=torch.int32)
    compiled = count_up.warmup(torch.int32, 6, BLOCK=4, grid=(1,))
    count_up.warmup(out, 6, BLOCK=4, grid=(2,))
    assert not out.any()
    compiled[(2, 1, 1)](out, 6)
    assert out.tolist() == [0, 1, 2, 3, 4, 5]
