"""What each of the core's codes means and what to do about it, for readers who see a report without the manual."""

RULES: dict[str, tuple[str, str]] = {
    "compile": ("The dialect does not allow this", "Rewrite the line as the message says."),
    "unsupported": (
        "ascendcore does not have this feature, which may be valid on the device",
        "Test this kernel on a device, or use another construct.",
    ),
    "out-of-bounds": (
        "An access is outside the storage, the tile or the on-chip buffer",
        "Mask off the lanes that lie outside, and check the grid, sizes and strides.",
    ),
    "deadlock": ("Nothing will release a wait", "Pair each wait with a signal that every path reaches."),
    "misaligned": ("An on-chip address is off its boundary", "Round the offset to the boundary in the message."),
    "bad-operand": (
        "A mask, count, list header or queue state is one that the op does not allow",
        "Keep the operand within the range in the message.",
    ),
    "assertion": ("An assertion in the kernel failed", "Check the arguments of the launch."),
    "grid-limit": ("A launch has more programs than the device allows", "Give each program more work."),
    "ub-overflow": ("On-chip memory cannot hold the live tiles", "Use smaller blocks, or loop over parts of each."),
    "configs-differ": (
        "Two configs of a tuned kernel give different outputs",
        "Look for a mask or a grid that is right for only some block sizes.",
    ),
    "race": (
        "Two programs or cores touch one element in no order, and one writes it",
        "Give each program elements of its own, use an atomic, or split the work into two launches.",
    ),
    "int-overflow": ("32-bit arithmetic wraps on its way to an address", "Compute the offset in 64 bits."),
    "unpaired-event": (
        "Two pipes use one element with no flag between, or a flag is left set",
        "Set and wait for a flag between the two pipes, once each.",
    ),
    "rounded-copy": ("A copy drops part of a 32-byte block", "Copy whole blocks, or use a padded copy."),
    "empty-grid": ("A launch has no programs", "Skip the launch when there is nothing to do."),
    "device-differs": (
        "The device is known to depart from its manual here, or the chip lacks the op",
        "Use the other form that the message names.",
    ),
    "ub-at-risk": (
        "The live tiles fit on chip only without code motion or double buffering",
        "Use smaller blocks, or confirm it with the device's compiler.",
    ),
    "undefined-value": (
        "A masked-off lane or unwritten memory is used",
        "Give the load a value for its masked-off lanes, or write the memory first.",
    ),
    "outside-view": (
        "An access is inside the storage, and outside the view that was passed",
        "Pass the tensor's real strides, or make it contiguous.",
    ),
    "masked-access": (
        "The device touches a masked-off address outside the tensor",
        "Clamp the offsets of the masked-off lanes.",
    ),
    "no-output": ("A PyPTO kernel writes none of its arguments", "Write `out[:] = ...`, since `out = ...` only binds."),
    "nan-origin": (
        "A NaN is stored, and this line made it or loaded it",
        "Guard the operands that the message shows, or replace those lanes before the store.",
    ),
    "scalar-fallback": (
        "The device does this line one lane at a time",
        "Use evenly spaced addresses, and the types that the vector unit has.",
    ),
    "recompiled": (
        "A constexpr follows the data, so the device compiles the kernel again and again",
        "Pass it as a plain argument, or round it up to a power of two.",
    ),
    "grid-size": (
        "The grid is far above or below the chip's number of cores",
        "Launch one program for each core, and let each loop over its share.",
    ),
    "wasted-padding": ("Most of a tile is padding", "Use a block that fits the data, with a long last axis."),
    "unproved": ("An access was neither proved nor refuted", "Check it by running the kernel under `check`."),
}
