#pragma once

#include <algorithm>
#include <bit>
#include <opcore/record/heap/channel.hpp>

// When to take the next sample. It is all done in integers, which leaves the program's
// floating-point flags alone.
namespace opcore::hook {

/// Steele's SplitMix64.
inline std::uint64_t next_random(std::uint64_t& state) {
  std::uint64_t bits = state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 30U) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27U) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31U;
}

/// Which byte from now is sampled, from 1. The gaps are exponential, so a block of S bytes is taken
/// with the chance 1 - exp(-S / interval), whatever came before it.
inline std::uint64_t draw_gap(std::uint64_t& random, std::uint64_t interval) {
  constexpr unsigned fraction_bits = 24;
  constexpr std::uint64_t ln_2 = 11'629'080;  // With as many bits.
  const std::uint64_t uniform = next_random(random) | 1U;
  const auto zeros = static_cast<unsigned>(std::countl_zero(uniform));
  // The binary logarithm of a number from 1 to 2 gains a bit with each squaring.
  std::uint64_t mantissa = uniform << zeros >> 32U;
  std::uint64_t logarithm = 0;
  for (unsigned i = 0; i < fraction_bits; ++i) {
    mantissa = mantissa * mantissa >> 31U;
    const std::uint64_t bit = mantissa >> 32U;
    logarithm = logarithm << 1U | bit;
    mantissa >>= bit;
  }
  const std::uint64_t exponential =
      ((std::uint64_t{zeros + 1} << fraction_bits) - logarithm) * ln_2 >> fraction_bits;
  return 1 + static_cast<std::uint64_t>(__uint128_t{exponential} * interval >> fraction_bits);
}

inline constexpr std::uint64_t shortest_default_interval = 256;

inline std::uint64_t present_interval(const detail::heap::channel& shared) {
  return shared.fixed_interval != 0 ? shared.fixed_interval
                                    : std::max(__atomic_load_n(&shared.interval, __ATOMIC_RELAXED),
                                               shortest_default_interval);
}

/// Call for each sample, under the channel's lock. The default interval starts short, and stays
/// below a thousandth of all that was allocated, which serves small programs. Within that bound it
/// settles where samples come at a steady rate: less often, the more bytes of stack they copy.
inline void adapt_interval(detail::heap::channel& shared, const detail::heap::message& sampled,
                           std::size_t copied) {
  constexpr std::uint64_t least_samples = 1000;
  constexpr std::uint64_t inertia = 64;
  const std::uint64_t wanted_gap = (sampled.waits != 0 ? 800'000 : 260'000) + 16 * copied;  // ns
  const std::uint64_t gap = std::min(sampled.time - shared.last_sample, 16 * wanted_gap);
  const std::uint64_t interval = present_interval(shared);
  const std::uint64_t step = interval / inertia;
  shared.last_sample = sampled.time;
  shared.bytes_sampled += std::max(sampled.size, sampled.interval);
  __atomic_store_n(&shared.interval,
                   std::min(interval + step - step * (16 * gap / wanted_gap) / 16,
                            shared.bytes_sampled / least_samples),
                   __ATOMIC_RELAXED);
}

}  // namespace opcore::hook
