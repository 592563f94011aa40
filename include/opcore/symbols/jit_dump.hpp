#pragma once

#include <opcore/base/byte_cursor.hpp>
#include <opcore/model/load_history.hpp>

namespace opcore::detail {

/// Reads a jitdump file (version 1 of perf's jitdump specification) as it grows.
class jit_dump {
 public:
  explicit jit_dump(image_id owner) : owner_{owner} {}

  /// Consumes the whole records at the front of `data`, the next bytes of the file, and returns
  /// their length. Throws `malformed`.
  std::size_t add(bytes data, std::vector<code_load>& loads) {
    byte_cursor in{data};
    if (!has_header_) {
      constexpr std::size_t header_size = 40;
      if (data.size() < header_size) return 0;
      if (in.u32() != 0x4a695444) throw malformed{"it is not a jitdump file"};
      const std::uint32_t size = in.seek(8).u32();
      pid_ = in.seek(20).u32();
      if ((in.seek(32).u64() & 1U) != 0)
        throw malformed{"its times are not on the monotonic clock"};
      in.seek(std::max<std::size_t>(size, header_size));
      has_header_ = true;
    }
    while (in.remaining() >= 16) {
      const auto size = load<std::uint32_t>(in.rest().data() + 4);
      if (size < 16) throw malformed{"a record is shorter than its header"};
      if (size > in.remaining()) break;
      add_record(byte_cursor{in.take(size)}, loads);
    }
    return in.position();
  }

 private:
  void add_record(byte_cursor in, std::vector<code_load>& loads) {
    constexpr std::uint32_t type_load = 0;
    constexpr std::uint32_t type_move = 1;
    const std::uint32_t type = in.u32();
    if (type != type_load && type != type_move) return;
    // A forked child may go on writing to its parent's file.
    if (const std::uint32_t pid = in.seek(16).u32(); pid != pid_ && pid != 0 && pid_ != 0) return;
    code_load next{.owner = owner_, .time = in.seek(8).u64()};
    in.seek(32);  // Past the process, the thread and `vma`.
    const std::uint64_t old_address = type == type_move ? in.u64() : 0;
    next.address = in.u64();
    next.size = in.u64();
    const std::uint64_t number = in.u64();
    if (type == type_load) {
      next.name = names_[number] = in.c_string();
    } else {
      loads.push_back({owner_, next.time, old_address, next.size});
      next.name = names_[number];
    }
    loads.push_back(std::move(next));
  }

  image_id owner_;
  bool has_header_ = false;
  std::uint32_t pid_ = 0;
  std::map<std::uint64_t, std::string> names_;  // A move names its function only by number.
};

}  // namespace opcore::detail
