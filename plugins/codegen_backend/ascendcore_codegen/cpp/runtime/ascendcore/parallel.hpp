// Work that one program spreads over the threads. Each body gets a `program` of its own, with its own scratch.
#pragma once

#include "program.hpp"

namespace ac {

constexpr i64 work_worth_a_thread = 1 << 16;

__attribute__((noinline)) inline void run_trips(Program& program, i64 count, i64 slots, Trip trip, const void* body) {
  const i64 threads = lesser(lesser(count, slots), program.threads);
  if (threads > 1) return program.on_parallel(program, count, threads, trip, body);
  for (i64 number = 0; number < count && !program.stopped; ++number) trip(body, program, number, 0);
}

// Runs `body(program, number, slot)` for each number below `count`. Those that run together have different slots.
template <class Body> AC_INLINE void each_trip(Program& program, i64 count, i64 slots, const Body& body) {
  const Trip trip = [](const void* shared, Program& program, i64 number, i64 slot) {
    const Body own = *static_cast<const Body*>(shared);  // no store can alias a copy, so it stays in registers
    own(program, number, slot);
  };
  run_trips(program, count, slots, trip, &body);
}

// Runs `body(program, first, end)` on parts that cover the positions below `count`. `work` is that of all of them.
template <class Body> AC_INLINE void each_part(Program& program, i64 count, i64 work, const Body& body) {
  const i64 parts = lesser(count, 1 + work / work_worth_a_thread);
  each_trip(program, parts, parts, [=](Program& program, i64 part, i64) AC_INLINED {
    body(program, count * part / parts, count * (part + 1) / parts);
    program.is_cancelled(work / parts);
  });
}

}  // namespace ac
