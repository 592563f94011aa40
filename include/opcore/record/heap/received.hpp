#pragma once

#include <opcore/model/user_state.hpp>
#include <opcore/record/heap/channel.hpp>

namespace opcore::detail::heap {

/// A message of the hook. The program can write to the channel, so none of it is trusted.
struct received {
  message head;
  bytes registers{};
  bytes stack{};

  /// The message at the start of `data`. Throws `malformed`.
  static received parse(bytes data) {
    constexpr std::uint64_t largest_block = std::uint64_t{1} << 48U;
    byte_cursor in{data};
    received found{in.read<message>()};
    const message& head = found.head;
    if (head.length < sizeof head || head.length > longest_message || head.length % 8 != 0 ||
        head.says > message::kind::freed || head.pid <= 0 || head.tid <= 0)
      throw malformed{"a message of the heap hook is impossible"};
    byte_cursor body{in.take(head.length - sizeof head)};
    if (head.says != message::kind::allocated) return found;
    if (head.size > largest_block || head.interval == 0 || head.interval > largest_block ||
        (head.size == 0 && head.interval != 1))
      throw malformed{"a sampled block has an impossible size"};
    found.registers = body.take(sizeof(register_values));
    found.stack = body.rest();
    return found;
  }

  [[nodiscard]] std::uint64_t stack_pointer() const {
    return word_span{registers}[stack_pointer_position];
  }
  [[nodiscard]] std::uint64_t program_counter() const {
    return word_span{registers}[stack_pointer_position + 1];
  }

  [[nodiscard]] user_state state() const {
    return {.pid = head.pid,
            .tid = head.tid,
            .time = head.time,
            .register_mask = register_mask,
            .registers = word_span{registers},
            .copy_requested = true,
            .stack = stack};
  }
};

}  // namespace opcore::detail::heap
