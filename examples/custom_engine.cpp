// Profiles a toy virtual machine with a source, a symbol table and a policy of its own.
// It needs only the analysis headers: no ELF, DWARF or perf.
#include <fmt/format.h>

#include <opcore/analysis/aggregate.hpp>
#include <opcore/analysis/policies.hpp>
#include <opcore/analysis/samples.hpp>
#include <range/v3/view/filter.hpp>

namespace {

/// A SampleSource: runs a program of 100 instructions, and samples every seventh step.
class machine {
 public:
  [[nodiscard]] const opcore::catalog& catalog() const { return catalog_; }

  std::span<const opcore::sample> next_batch() {
    batch_.clear();
    for (; step_ < 70'000 && batch_.size() < 1000; step_ += 7) {
      const opcore::frame running{program_, opcore::file_offset{step_ % 100}};
      batch_.push_back({.stack = catalog_.add(opcore::stack_id::empty, running),
                        .event = steps_,
                        .time = step_,
                        .weight = 7});
    }
    return batch_;
  }

 private:
  opcore::catalog catalog_;
  opcore::event_id steps_ = catalog_.add(opcore::event{.name = "steps", .period = 7});
  opcore::image_id program_ = catalog_.add(opcore::image{.path = "game.bytecode"});
  std::uint64_t step_ = 0;
  std::vector<opcore::sample> batch_;
};

/// A SymbolTable and a LineTable: the program's routines, with one instruction a line.
struct routines {
  std::vector<opcore::symbol> all{
      {"read_input", {0}, 10}, {"move_pieces", {10}, 60}, {"draw", {70}, 30}};

  [[nodiscard]] std::optional<opcore::symbol> find_symbol(const opcore::image& /*program*/,
                                                          opcore::file_offset at) const {
    for (const opcore::symbol& each : all)
      if (each.contains(at)) return each;
    return std::nullopt;
  }

  static std::vector<opcore::source_location> find_lines(const opcore::image& /*program*/,
                                                         opcore::file_offset at) {
    return {{.file = "game.script", .line = static_cast<std::uint32_t>(at.value) + 1}};
  }
};

/// An AggregationPolicy: the start of the run apart from the rest.
struct by_phase {
  static bool key(const opcore::sample_view& taken) { return taken.raw().time < 14'000; }
  static std::string label(const opcore::sample_view& taken) {
    return key(taken) ? "warm-up" : "steady";
  }
};

}  // namespace

int main() try {
  machine source;
  routines table;
  auto working = opcore::samples(source, table) | ranges::views::filter([](const auto& taken) {
                   return taken.symbol() != "read_input";
                 });
  for (const auto& row : opcore::aggregate(working, by_phase{} & opcore::by::symbol))
    fmt::print("{:5.1f}%  {}\n", row.percent(), row.label());
  return 0;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
