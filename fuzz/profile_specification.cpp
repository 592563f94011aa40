// OProfile's profile specification, and the conditions of `--where`.
#include <opcore/analysis/dataset.hpp>
#include <opcore/model/memory_source.hpp>
#include <opcore/oprofile/specification.hpp>

#include "target.hpp"

namespace opcore::fuzz::profile_specification_target {
namespace {

using namespace detail;

struct one_function {
  static std::optional<symbol> find_symbol(const image& /*owner*/, file_offset /*at*/) {
    return symbol{"operator[](int)", {0}, 16};
  }
};

/// Words are separated by blanks. One with an equals sign is a condition.
void run(bytes input) {
  sample_filter chosen;
  strings words;
  for (const std::string_view word : split(input, ' ')) {
    if (word.find('=') == bytes::npos) words.emplace_back(word);
    if (word.find('=') != bytes::npos) chosen.conditions.emplace_back(word);
  }
  memory_source source;
  catalog& known = source.catalog();
  const image_id program = known.add(image{.path = "/bin/p"});
  source.add({known.add(stack_id::empty, {program, {4}}), known.add(task{7, 8, "p", program}),
              known.add(event{.name = "cycles", .period = 100}), 1, 5});
  one_function table;
  for (const auto& side : opcore::oprofile::specification::parse(words)) {
    chosen.accepts = [&](const sample_view& taken, const image& held) {
      return side.keeps(taken, held);
    };
    source.rewind();
    const dataset kept = opcore::load(source, table, {.filter = chosen});
    expect(!kept.samples().empty() || side.selects() || !chosen.conditions.empty(),
           "only what selects leaves samples out");
  }
}

strings seeds() {
  return {"/bin/p,lib*.so event:cycles count:100 tgid:7,0x8 cpu:all image-exclude:a\\,b",
          "session:a,b session-exclude:b { archive:/x lib-image:p } { tid:8 unit-mask:0 }",
          "comm=p* stack=operator[] time:1.5ms!=3 symbol!=[a-c]? line=0"};
}

const target registered{"profile_specification", run, seeds};

}  // namespace
}  // namespace opcore::fuzz::profile_specification_target
