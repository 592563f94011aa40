#pragma once

extern volatile long sum;

// It has code of its own in probed_inlined.cpp, and is inlined only in probed_inlined_caller.cpp.
inline void step(long i) { sum = sum + i; }

// Each unit has its own.
static inline void local_step(long i) { sum = sum ^ i; }

// Its first instruction is the head of its loop.
inline void drain() {
  do sum = sum - 1;
  while (sum > 0);
}

inline void never_outlined(long i) { sum = sum - i; }

void bulk();
