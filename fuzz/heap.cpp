// The messages of the heap hook, and the estimates that are made of them.
#include <opcore/record/heap/ledger.hpp>
#include <opcore/record/heap/received.hpp>

#include "target.hpp"

namespace opcore::fuzz::heap_target {
namespace {

using namespace detail::heap;

void run(bytes input) {
  std::vector<sample> estimates;
  ledger blocks{estimates, 1};
  bool is_exact = true;
  try {
    while (!input.empty()) {
      const received next = received::parse(input);
      const message& head = next.head;
      input.remove_prefix(head.length);
      if (head.says == message::kind::allocated) {
        expect(next.state().registers[stack_pointer_position] == next.stack_pointer(),
               "a sample has its registers");
        is_exact = is_exact && head.interval == 1 && head.size >> 32U == 0;
        blocks.allocate(head.pid, head.block, {.size = head.size, .interval = head.interval});
      } else if (head.says == message::kind::freed) {
        blocks.free(head.pid, head.block);
      } else {
        blocks.end_process(head.pid, false);
      }
    }
  } catch (const detail::malformed&) {
    // The recorder drops the rest.
  }
  blocks.finish(true);
  std::array<std::uint64_t, 3> totals{};
  for (const sample& each : estimates) totals.at(detail::index(each.event)) += each.weight;
  expect(!is_exact || (totals[0] >= totals[1] && totals[1] >= totals[2]),
         "the peak lies between all that was allocated and what is left");
}

strings seeds() {
  byte_writer out;
  for (const std::uint64_t block : {1, 2, 3}) {
    out.write(message{sizeof(message) + sizeof(register_values), message::kind::allocated, 1, 1, 0,
                      block, 100 * block, 1});
    out.write(register_values{}).write(message{sizeof(message), message::kind::freed, 1, 1, 0, 2});
  }
  return {out.data()};
}

const target registered{"heap_messages", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::heap_target
