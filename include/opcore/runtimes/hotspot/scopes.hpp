#pragma once

#include <opcore/runtimes/hotspot/code_cache.hpp>

namespace opcore::detail::hotspot {

/// Finds the methods that are inlined at an address of compiled code.
///
/// Unless it is asked for more, the compiler describes only calls and safepoint polls. The next
/// such point may be in another method than the instructions before it, which would then get their
/// time. So between two points only the frames that both have count, except in a loop that has just
/// one of them as its poll.
class scope_finder {
 public:
  using chain = scope_chain;

  /// `is_dense` says that the compiler describes all instructions. `decode` may be null.
  scope_finder(const blob& code, methods& known, int version, bool is_dense, effect_decoder decode,
               std::uint64_t time)
      : code_{code},
        methods_{known},
        version_{version},
        is_dense_{is_dense},
        decode_{decode},
        time_{time} {}

  /// `pc` is a return address, or else an instruction that was `interrupted`. Never empty.
  chain at(std::uint64_t pc, bool interrupted) {
    const auto offset = static_cast<std::uint32_t>(pc - code_.code_start);
    const auto& points = code_.points;
    const auto next = std::ranges::lower_bound(points, offset + (interrupted ? 1 : 0), {},
                                               &blob::debug_point::offset);
    if (next == points.end())
      return {{code_.compiled, points.empty() ? -1 : read(points.back()).front().index}};
    if (is_dense_ || next->offset == offset) return read(*next);
    const blob::debug_point* before = next != points.begin() ? &next[-1] : nullptr;
    if (before != nullptr && before->offset == offset && is_poll(*before)) return read(*before);
    const auto [head, end] = loop_around(pc, before, *next);
    const bool has_before = before != nullptr && before->offset >= head;
    const bool has_next = next->offset < end;
    if (has_next && !has_before && is_poll(*next)) return read(*next);
    if (has_before && !has_next && is_poll(*before)) return read(*before);
    return in_common(read(*next), before != nullptr ? read(*before) : chain{{code_.compiled}});
  }

 private:
  static constexpr std::size_t deepest = 256;

  /// Each scope names its caller's, a method and a bytecode.
  chain read(blob::debug_point point) try {
    chain found;
    const word_span metadata{code_.metadata};
    std::uint32_t next = point.scope;
    for (std::size_t depth = 0; next != 0 && depth < deepest; ++depth) {
      compressed_stream in{code_.scopes, version_};
      in.raw().seek(next);
      next = in.number();
      const std::uint32_t listed = in.number() - 1;
      auto running = listed < metadata.size() ? methods_.find(metadata[listed], time_) : nullptr;
      // A method that cannot be read hides those that are inlined into it.
      if (!running) found.clear();
      if (running) found.push_back({std::move(running), std::int64_t{in.number()} - 1});
    }
    std::ranges::reverse(found);
    const bool is_own =
        !found.empty() && found.front().running->function.key == code_.compiled->function.key;
    return is_own ? found : chain{{code_.compiled}};
  } catch (const malformed&) {
    return {{code_.compiled}};
  }

  static chain in_common(chain one, const chain& other) {
    std::size_t length = 1;
    while (length < std::min(one.size(), other.size()) &&
           one[length - 1].index == other[length - 1].index &&
           one[length].running->bytecode == other[length].running->bytecode)
      ++length;
    one.resize(length);
    return one;
  }

  /// A poll loads from a page that the VM protects when it wants threads to stop.
  [[nodiscard]] bool is_poll(blob::debug_point point) const {
    bytes code = code_.code_at(code_.code_start + point.offset);
    if (code.size() < 4) return false;
    if (host_architecture == architecture::aarch64)
      return (load<std::uint32_t>(code.data()) & 0xffc0001fU) == 0xb940001fU;  // ldr wzr, [...]
    if (code[0] == '\x41') code.remove_prefix(1);
    return code[0] == '\x85' &&
           (static_cast<unsigned char>(code[1]) & 0xb8U) == 0;  // test %eax, (...)
  }

  /// The offsets of the innermost loop around `pc` that holds one of the points; empty if none.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> loop_around(std::uint64_t pc,
                                                                    const blob::debug_point* before,
                                                                    blob::debug_point next) const {
    constexpr int most_instructions = 1024;
    const std::uint64_t offset = pc - code_.code_start;
    std::uint64_t at = offset;
    for (int i = 0; decode_ != nullptr && i < most_instructions; ++i) {
      const auto effect = decode_(host_architecture, code_.code_at(code_.code_start + at));
      if (!effect || effect->flow == instruction_effect::control::returns) break;
      const std::uint64_t head = at + static_cast<std::uint64_t>(effect->distance.value_or(1));
      at += effect->size;
      if (effect->flow != instruction_effect::control::call && effect->distance && head <= offset &&
          (next.offset < at || (before != nullptr && before->offset >= head)))
        return {head, at};
    }
    return {~std::uint64_t{0}, 0};
  }

  const blob& code_;
  methods& methods_;
  int version_;
  bool is_dense_;
  effect_decoder decode_;
  std::uint64_t time_;
};

}  // namespace opcore::detail::hotspot
