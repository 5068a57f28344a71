from ascendcore.ir import DType
from ascendcore_codegen.ascendc.function import Ctx, ascend, computed, hook
from ascendcore_codegen.ascendc.items import Item, type_name

_COUNTS = {
    "total": "ScalarGetCountOfValue<{}>",
    "first": "ScalarGetSFFValue<{}>",
    "leading": "ScalarCountLeadingZero",
    "sign": "CountBitsCntSameAsSignBit",
}


@hook
def count_bits(ctx: Ctx, fn: str, word: Item, bit: int) -> Item:
    return computed(ctx, Item(ascend(_COUNTS[fn].format(bit), word), "int64_t"), word)


@hook
def scalar_cast(ctx: Ctx, value: Item, dtype: DType, rounding: str) -> Item:
    callee = f"ScalarCast<float, {type_name(dtype)}, AscendC::RoundMode::CAST_{rounding.upper()}>"
    return computed(ctx, Item(ascend(callee, value), type_name(dtype)), value)
