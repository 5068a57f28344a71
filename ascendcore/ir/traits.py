"""What kind of op an op is. Passes ask for a trait, and never guess from the name of a parameter."""

import enum


class Trait(enum.Flag):
    ELEMENTWISE = enum.auto()
    """It has one result, whose every lane depends only on the same lane of the operands."""
    VIEW = enum.auto()
    """It has one result, which is lanes of its operand in another order, shape or type, and needs no memory."""
    ACCESS = enum.auto()
    """It reads or writes `buffer` at `offsets`, one address for each lane where `mask` holds."""
    BRANCH = enum.auto()
    """It runs one of its regions once, and gives that region's results."""
    LOOP = enum.auto()
    """It runs `body` many times. `carried` starts the last parameters of each region, and the body's results go on."""

    CONTROL = BRANCH | LOOP


NO_TRAITS = Trait(0)

PARAMETERS = {Trait.ACCESS: ("buffer", "offsets", "mask"), Trait.LOOP: ("carried", "body")}
"""The parameters that an op with each trait must have."""
