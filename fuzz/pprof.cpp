// pprof's profile.proto.
#include "target.hpp"

namespace opcore::fuzz::pprof_target {
namespace {

std::string number(unsigned field, std::uint64_t value) {
  return byte_writer{}.varint(field << 3U).varint(value).data();
}

std::string part(unsigned field, const std::string& content) {
  return byte_writer{}.varint(field << 3U | 2U).counted(content).data();
}

strings seeds() {
  const auto type = [](unsigned field, int name) {
    return part(field, number(1, name) + number(2, name + 1));
  };
  const auto line = [](int function) { return part(4, number(1, function) + number(2, 9)); };
  const std::string labels =
      part(3, number(1, 8) + number(2, 5)) + part(3, number(1, 9) + number(3, 7));
  std::string file =
      type(1, 1) + type(1, 3) + part(2, part(1, "\1\2") + part(2, "\2\x64") + labels) +
      part(2, number(1, 2) + number(2, 1) + number(2, 50)) +
      part(3, number(1, 1) + number(2, 0x1000) + number(3, 0x2000) + number(5, 5) + number(7, 1)) +
      part(4, number(1, 1) + number(2, 1) + number(3, 0x1010) + line(1) + line(2)) +
      part(4, number(1, 2) + number(2, 1) + number(3, 0x1020)) +
      part(5, number(1, 1) + number(2, 6) + number(4, 5)) +
      part(5, number(1, 2) + number(3, 7) + number(5, 3));
  for (const char* text :
       {"", "samples", "count", "cpu", "nanoseconds", "/p", "f", "_Z1gv", "comm", "tid"})
    file += part(6, text);
  return {file + number(9, 5) + type(11, 3) + number(12, 50) + number(13, 5)};
}

const target registered{"pprof", report_on, seeds};

}  // namespace
}  // namespace opcore::fuzz::pprof_target
