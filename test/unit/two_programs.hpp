#pragma once

#include <opcore/core.hpp>
#include <range/v3/range/conversion.hpp>
#include <range/v3/view/filter.hpp>
#include <range/v3/view/transform.hpp>

#include "support.hpp"

namespace in_memory {

using namespace opcore;
using strings = std::vector<std::string>;

/// Each 100 bytes of any image are one function, and the first 10 of them are inlined code.
struct hundreds {
  int lookups = 0;

  std::optional<symbol> find_symbol(const image& /*owner*/, file_offset at) {
    ++lookups;
    return symbol{"f" + std::to_string(at.value / 100), {at.value / 100 * 100}, 100};
  }
  static std::vector<source_location> find_lines(const image& /*owner*/, file_offset at) {
    if (at.value % 100 < 10) return {{"helper", "helper.h", 3}, {"", "main.c", 20}};
    return {{"", "main.c", 21}};
  }
};

/// Two programs that share a library and the kernel.
struct two_programs {
  memory_source source;
  hundreds table;
  catalog& names = source.catalog();
  event_id cycles = names.add(event{.name = "cycles"});
  image_id editor = names.add(image{.path = "/editor"});
  image_id shell = names.add(image{.path = "/shell"});
  image_id library = names.add(image{.path = "/lib"});
  image_id kernel = names.add(image{.kind = image_kind::kernel});

  two_programs() {
    add({1, 1, "ed", editor}, 0, {{editor, {50}}, {library, {205}}}, 40);
    add({1, 2, "ed", editor}, 1, {{editor, {150}}, {kernel, {350}}}, 30);
    add({3, 3, "sh", shell}, 1, {{shell, {450}}, {library, {250}}, {library, {260}}}, 20);
    add({3, 3, "sh", shell}, 0, {{shell, {450}}, {kernel, {350}}}, 10);
  }

  void add(const task& thread, int cpu, const std::vector<frame>& frames, std::uint64_t weight) {
    stack_id stack{};
    for (const frame each : frames) stack = names.add(stack, each);
    source.add(
        {.stack = stack, .task = names.add(thread), .event = cycles, .cpu = cpu, .weight = weight});
  }

  dataset data(const load_options& options = {}) {
    source.rewind();
    return opcore::load(source, table, options);
  }

  static strings describe(const opcore::table& rows) {
    return rows | ranges::views::transform([](const row& each) {
             return fmt::format("{} {}", each.label(), each.percent());
           }) |
           ranges::to<strings>;
  }

  template <class Policy>
  strings rows(const Policy& policy, inlined_frames inlines = inlined_frames::hidden) {
    source.rewind();
    return describe(aggregate(samples(source, table, inlines), policy));
  }
};

}  // namespace in_memory
