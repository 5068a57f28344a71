"""The wrappers that choose a kernel's constants. Times on a CPU say nothing of an NPU, so nothing is timed."""

import functools
import math
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

from ascendcore import config as configuration
from ascendcore.backend.buffers import as_buffer
from ascendcore.backend.findings import note_raised, raising
from ascendcore.diagnostics import AscendcoreError, KernelError, Refusal
from ascendcore.dialects.triton.comparison import compare_runs
from ascendcore.dialects.triton.jit import CompiledKernel, JITFunction, KernelInterface
from ascendcore.dialects.triton.tilings import tilings
from ascendcore.frames import at_the_kernels_line
from ascendcore.frontend.fingerprints import is_symbolic
from ascendcore.plugins import registry

__all__ = ["Autotuner", "Config", "Heuristics", "autotune", "heuristics"]
__tracebackhide__ = True


class Config:
    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], object] | None = None,
        ir_override: str | None = None,
        **options: object,
    ) -> None:
        self.kwargs, self.pre_hook, self._options = kwargs, pre_hook, options
        self.maxnreg, self.ir_override = maxnreg, ir_override
        self.num_warps, self.num_stages, self.num_ctas = num_warps, num_stages, num_ctas

    def all_kwargs(self) -> dict[str, Any]:
        usual = {"num_warps": self.num_warps, "num_stages": self.num_stages, "num_ctas": self.num_ctas}
        return {**usual, **self._options, **self.kwargs}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and (self.all_kwargs(), self.pre_hook) == (other.all_kwargs(), other.pre_hook)

    def __hash__(self) -> int:
        return hash(frozenset(self.all_kwargs().items()))

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in {**self.kwargs, **self.all_kwargs()}.items())


class _Wrapper(KernelInterface):
    def __init__(self, fn: Any) -> None:
        self.fn, self.arg_names = fn, fn.arg_names
        self.__name__ = self._jit_function.__name__  # type: ignore[attr-defined]

    @property
    def _jit_function(self) -> JITFunction:
        inner = self.fn
        while not isinstance(inner, JITFunction):
            inner = inner.fn
        return inner

    def _named(self, args: Sequence[object]) -> dict[str, Any]:
        return dict(zip(self.arg_names, args, strict=False))


class Heuristics(_Wrapper):
    def __init__(
        self, fn: Any, arg_names: Sequence[str], values: Mapping[str, Callable[[dict[str, Any]], object]]
    ) -> None:
        super().__init__(fn)
        self.values = values

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        for name, rule in self.values.items():
            kwargs[name] = rule({**self._named(args), **kwargs})
        return self.fn.run(*args, **kwargs)


class Autotuner(_Wrapper):
    """Takes the first config that survives pruning and that the device would compile.

    Libraries subclass it, so it has Triton's members.
    """

    def __init__(
        self,
        fn: Any,
        arg_names: Sequence[str],
        configs: Sequence[Config],
        key: Sequence[str] | Mapping[str, str],
        reset_to_zero: Sequence[str] | None = None,
        restore_value: Sequence[str] | None = None,
        pre_hook: Callable[..., object] | None = None,
        post_hook: Callable[..., object] | None = None,
        prune_configs_by: Mapping[str, Any] | None = None,
        *_timing: object,
        **_options: object,
    ) -> None:
        super().__init__(fn)
        self.configs = list(configs) or [Config({})]
        self.keys = list(key.values() if isinstance(key, Mapping) else key)  # Ascend's tuner names each key's axis
        self.reset_to_zero, self.restore_value = list(reset_to_zero or ()), list(restore_value or ())
        self.pre_hook, self.post_hook = pre_hook or self._zero, post_hook or (lambda kwargs, exception: None)
        self.user_defined_pre_hook, self.user_defined_post_hook = bool(pre_hook), bool(post_hook)
        pruning = prune_configs_by or {}
        self.early_config_prune, self.perf_model = pruning.get("early_config_prune"), pruning.get("perf_model")
        self.configs_top_k = pruning.get("top_k", 1.0)
        self.base_fn = self._jit_function.fn
        self.nargs: dict[str, Any] = {}
        self.cache: dict[Hashable, Config] = {}
        self._generates = not configs and isinstance(fn, JITFunction)
        self._compared: set[Hashable] = set()
        self._passed_over: dict[Hashable, Collection[str]] = {}

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        with at_the_kernels_line(note_raised):
            self.best_config = self._choose(args, kwargs)
        return self._run(self.best_config, args, kwargs)

    def _choose(self, args: Sequence[object], kwargs: dict[str, Any]) -> Config:
        named = {**self._named(args), **kwargs}
        dtypes = (str(dtype) for value in named.values() if (dtype := getattr(value, "dtype", None)) is not None)
        sizes = (named[name] for name in self.keys if name in named)
        key = (*(object() if is_symbolic(size) else size for size in sizes), *dtypes)
        settings = configuration.settings()
        if (
            occasion := (key, settings.backend, settings.chip, settings.toolchain, registry())
        ) not in self._passed_over:
            self._passed_over[occasion] = self._ask_plugins(args, kwargs, settings)
        passed_over, is_new = self._passed_over[occasion], key not in self.cache
        if is_new:
            self.cache[key] = next(self._viable(args, kwargs))
        chosen = self.cache[key]
        if passed_over and repr(chosen) in passed_over:
            chosen = next((each for each in self._viable(args, kwargs) if repr(each) not in passed_over), chosen)
            self.cache[key] = chosen
        if kwargs["warmup"]:
            return chosen
        if is_new and (len(self.configs) > 1 or self._generates):  # as after the device's trial runs
            self.pre_hook({**named, **chosen.all_kwargs()}, reset_only=True)
        if (settings.autotune == "all" or (self._generates and chosen.kwargs)) and key not in self._compared:
            buffers = [buffer for name, value in named.items() if (buffer := as_buffer(name, value))]
            configs = (each for each in self._viable(args, kwargs) if repr(each) not in passed_over)
            runs = {repr(each): functools.partial(self._run, each, args, kwargs) for each in configs}
            compare_runs(runs, buffers, self._jit_function.location)
            self._compared.add(key)
        return chosen

    def _ask_plugins(
        self, args: Sequence[object], kwargs: dict[str, Any], settings: configuration.Settings
    ) -> set[str]:
        @functools.cache
        def compiled() -> dict[str, CompiledKernel]:
            return {repr(each): self._run(each, args, kwargs | {"warmup": True}) for each in self._viable(args, kwargs)}

        answers = registry().hook.ascendcore_tuning(
            kernels=lambda: {text: each._kernel for text, each in compiled().items()},
            calls=lambda: {text: each._call for text, each in compiled().items()},
            settings=settings,
        )
        return {text for answer in answers if isinstance(answer, Collection) for text in answer}

    def _run(self, config: Config, args: Sequence[object], kwargs: dict[str, Any]) -> Any:
        if both := sorted(config.kwargs.keys() & kwargs.keys()):
            raise Refusal(f"{both[0]!r} is given by the launch and by a config").at(self._jit_function.location)
        chosen = {**config.all_kwargs(), **kwargs}
        if config.pre_hook and not kwargs["warmup"]:
            config.pre_hook({**self._named(args), **chosen})
        return self.fn.run(*args, **chosen)

    def _viable(self, args: Sequence[object], kwargs: dict[str, Any]) -> Iterator[Config]:
        self.nargs = self._named(args)
        configs = self.prune_configs(kwargs)
        self.nargs = {}  # or it would keep the tensors alive
        failures = []
        for config in configs:
            if failure := self._failure(config, args, kwargs):
                failures.append(failure)
            else:
                yield config
        if len(failures) == len(configs):
            raise failures[0] if failures else AscendcoreError(f"pruning left no config of {self.__name__}")

    def _failure(self, config: Config, args: Sequence[object], kwargs: dict[str, Any]) -> KernelError | None:
        """The device's tuner also passes over a config that does not compile."""
        try:
            with raising():  # so that it is no finding in a worker
                self._run(config, args, {**kwargs, "warmup": True})
        except KernelError as error:
            if error.code != "compile":
                raise
            return error
        return None

    def _bench(self, *args: object, config: Config, **kwargs: Any) -> list[float]:
        """For subclasses that pick the fastest themselves. All configs that compile are equally fast."""
        return [math.inf if self._failure(config, args, kwargs) else 1.0] * 3

    def prune_configs(self, kwargs: dict[str, Any]) -> list[Config]:
        configs, positional, top_k = self.configs, self.nargs, self.configs_top_k
        if self._generates:
            return [Config(each) for each in tilings(self.fn, {**positional, **kwargs})]
        if len(configs) == 1:
            return configs
        if self.early_config_prune:
            configs = list(self.early_config_prune(configs, positional, **kwargs))
        kept = int(len(self.configs) * top_k) if isinstance(top_k, float) else top_k
        if (model := self.perf_model) and len(configs) > kept:
            return sorted(configs, key=lambda config: model(**{**config.all_kwargs(), **positional, **kwargs}))[:kept]
        return configs

    def _zero(self, named: Mapping[str, Any], reset_only: bool = False) -> None:
        for name in self.reset_to_zero:
            target = named[name]
            (target.detach() if hasattr(target, "detach") else target)[...] = 0


def autotune(configs: Sequence[Config], key: Any, prune_configs_by: Any = None, *rest: Any, **options: Any) -> Any:
    names = ("reset_to_zero", "restore_value", "pre_hook", "post_hook")
    options |= dict(zip(names, rest, strict=False))
    return lambda fn: Autotuner(fn, fn.arg_names, configs, key, prune_configs_by=prune_configs_by, **options)


def heuristics(values: Mapping[str, Callable[[dict[str, Any]], object]]) -> Callable[[Any], Heuristics]:
    return lambda fn: Heuristics(fn, fn.arg_names, values)
