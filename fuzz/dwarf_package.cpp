// What is read of a `.dwp` file without libdw: its index, and its units' range lists.
#include <opcore/object/dwarf/package_index.hpp>
#include <opcore/object/dwarf/split_addresses.hpp>

#include "target.hpp"

namespace opcore::fuzz::dwarf_package_target {
namespace {

using namespace detail;
using namespace std::string_view_literals;

void run_index(bytes input) {
  const package_index index{input};
  for (byte_cursor in{input}; in.remaining() >= 8;) {
    const std::uint64_t id = in.u64();
    expect(index.contributions_of(id).empty() || index.contains(id),
           "only a listed unit has parts");
  }
}

strings index_seeds() {
  strings seeds;
  for (const std::uint32_t version : {2U, 5U}) {
    byte_writer out;
    out.write(std::array{version, 3U, 1U, 2U}).write(std::array<std::uint64_t, 2>{0, 0x1235});
    out.write(std::array{0, 1}).write(std::array{1, 3, 8, 0, 0, 0, 64, 32, 16});
    seeds.push_back(out.data());
  }
  return seeds;
}

void run_ranges(bytes input) {
  byte_cursor in{input};
  const unsigned kind = in.u8();
  const split_addresses tables{4 + (kind & 1U),
                               (kind & 2U) != 0 ? 4U : 8U,
                               (kind & 4U) != 0 ? 8U : 4U,
                               {0x1000},
                               in.counted(),
                               in.rest()};
  const auto ranges =
      tables.list_at(tables.version == 5 ? tables.list_offset(kind >> 3U) : kind >> 3U);
  expect(ranges.size() < input.size(), "each range is from the input");
}

strings range_seeds() {
  const std::string addresses = byte_writer{}.write(std::array{0x2000UL, 0x3000UL}).data();
  byte_writer pairs;
  pairs.varint(0).counted(addresses).write(
      std::array{4UL, 8UL, ~0UL, 0x2000UL, 1UL, 2UL, 0UL, 0UL});
  byte_writer entries;
  entries.varint(1).counted(addresses).write(std::array{0, 0, 1, 4});
  entries.append("\4\1\2\1\1\2\0\1\3\0\7\0"sv);
  return {pairs.data(), entries.data()};
}

const target registered_index{"dwp_index", run_index, index_seeds};
const target registered_ranges{"dwp_ranges", run_ranges, range_seeds};

}  // namespace
}  // namespace opcore::fuzz::dwarf_package_target
