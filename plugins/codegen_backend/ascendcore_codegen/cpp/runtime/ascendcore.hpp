// All that an emitted kernel needs. Build with -std=c++17 -fwrapv -fno-strict-aliasing -ffp-contract=off.
#pragma once

#include "ascendcore/atomics.hpp"
#include "ascendcore/dot.hpp"
#include "ascendcore/lines.hpp"
#include "ascendcore/math.hpp"
#include "ascendcore/memory.hpp"
#include "ascendcore/narrow.hpp"
#include "ascendcore/narrow_dot.hpp"
#include "ascendcore/parallel.hpp"
#include "ascendcore/pieces.hpp"
#include "ascendcore/program.hpp"
#include "ascendcore/rows.hpp"
#include "ascendcore/scalars.hpp"
#include "ascendcore/sort.hpp"
#include "ascendcore/tensors.hpp"
#include "ascendcore/transpose.hpp"
#include "ascendcore/windows.hpp"
