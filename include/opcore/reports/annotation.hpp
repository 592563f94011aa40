#pragma once

#include <map>
#include <opcore/model/disassembler.hpp>
#include <opcore/reports/columns.hpp>

// What `annotate` gives: source files and listings of instructions, with their samples.
namespace opcore {

namespace detail {
class source_store;
}

inline bool is_sampled(const tallies& amount) { return std::is_neq(rank(amount, tallies{})); }

/// One level of the source behind an instruction.
struct source_step {
  std::string_view
      inlined{};  ///< The inlined function; empty for the one that holds the instruction.
  std::string_view file{};
  std::uint32_t line = 0;

  friend bool operator==(const source_step&, const source_step&) = default;
};

/// An instruction, with its samples and its source.
struct listed_instruction {
  elf_address address{};
  instruction decoded{};
  std::string symbol{};             ///< What its target or reference lies in, if that is known.
  std::uint64_t symbol_offset = 0;  ///< How far into that.
  tallies amount{};
  std::vector<source_step> source{};  ///< Innermost first.
  tallies calls{};                    ///< In whatever it called.
};

/// Instructions that can each reach all the others. Those between `first` and `last` need not all
/// belong to it, as compilers move blocks.
struct code_loop {
  std::size_t first = 0;
  std::size_t last = 0;
  std::optional<std::size_t> parent{};  ///< The loop that it is nested in.
  std::size_t depth = 1;
  tallies amount{};
  std::vector<std::size_t> exits{};  ///< The branches that decide whether it goes on.
  source_step place{};
};

/// A function's instructions, or a stretch of code that is in no function. Never empty.
struct code_listing {
  function_view function;
  std::string label{};
  std::string section{};
  tallies amount{};
  std::vector<listed_instruction> instructions{};
  std::vector<code_loop> loops{};  ///< Those with samples. A parent precedes its children.

  /// The position of the instruction that covers an address.
  [[nodiscard]] std::optional<std::size_t> position_of(elf_address at) const {
    const auto after = std::ranges::upper_bound(instructions, at, {}, &listed_instruction::address);
    if (after == instructions.begin() || at - after[-1].address >= after[-1].decoded.size)
      return std::nullopt;
    return after - instructions.begin() - 1;
  }

  /// Where a branch or jump lands, if that is in this listing.
  [[nodiscard]] std::optional<std::size_t> landing_of(std::size_t position) const {
    const instruction& from = instructions[position].decoded;
    return from.target && from.flow != control_flow::call ? position_of(*from.target)
                                                          : std::nullopt;
  }
};

/// The sampled functions of one binary, or of one process's generated code.
struct listed_image {
  std::string recorded_path;
  std::string path;  ///< Where the file was found.
  std::string format;
  std::vector<code_listing> listings;  ///< Heaviest first.
};

struct annotated_line {
  tallies own;
  tallies inlined;  ///< In code that was inlined at a call on this line.
  tallies loop;     ///< In the loops that this line controls.
  tallies calls;    ///< In the functions that were called from here, and all that they called.
  tallies charged;  ///< In the stacks of which this is the innermost line in the user's own code.
  std::vector<std::pair<function_view, tallies>> functions;  ///< Those that begin here.
};

/// Where source files are looked for, and which are wanted.
struct source_search {
  std::vector<std::string> base_dirs{};    ///< The first that matches is cut from a path.
  std::vector<std::string> search_dirs{};  ///< The rest is tried below each of these.
  std::string root{};
  std::vector<std::string> included{};
  std::vector<std::string> excluded{};
};

/// A source file, as it was found.
struct source_text {
  std::string path{};       ///< The recorded path if it was not found.
  std::string real_path{};  ///< Absolute and without links; empty if it cannot be read.
  std::uint64_t modified = 0;
  std::vector<std::string> lines{};

  [[nodiscard]] bool is_readable() const { return !real_path.empty(); }
  [[nodiscard]] std::string_view line(std::uint32_t number) const {
    return number >= 1 && number <= lines.size() ? lines[number - 1] : std::string_view{};
  }
};

struct annotated_file {
  std::string name{};  ///< As the debug information has it.
  const source_text* text = nullptr;
  tallies own{};
  tallies with_inlined{};  ///< Its own samples, and those of all that was inlined into it.
  std::map<std::uint32_t, annotated_line> lines{};
  tallies calls{};  ///< With `charged`, as for its lines.
  tallies charged{};
  bool is_own = false;  ///< Set only with `annotate_options::calls`.
};

/// A line of a file, by one of its measures.
struct hot_line {
  const annotated_file* file = nullptr;
  std::uint32_t number = 0;
  tallies amount{};
};

/// The `count` heaviest lines.
inline std::vector<hot_line> hottest_lines(const std::vector<annotated_file>& files,
                                           tallies annotated_line::*measure, std::size_t count) {
  std::vector<hot_line> hottest;
  for (const annotated_file& file : files)
    for (const auto& [number, line] : file.lines)
      if (number != 0 && is_sampled(line.*measure))
        hottest.push_back({&file, number, line.*measure});
  std::ranges::stable_sort(hottest, [](const hot_line& a, const hot_line& b) {
    return std::is_lt(rank(a.amount, b.amount));
  });
  hottest.resize(std::min(hottest.size(), count));
  return hottest;
}

/// Source lines and instructions, with the samples that fell on them. Each `tallies` in it has an
/// entry for each of `columns`.
struct annotation {
  dataset source;
  column_set columns;
  std::shared_ptr<detail::source_store> texts;  ///< Holds each file's `text`.
  tallies total{};                              ///< Of all the selected samples, shown or not.
  tallies whole{};  ///< Of all samples, whichever functions were selected. Calls are parts of it.
  std::vector<annotated_file> files{};  ///< Heaviest first.
  std::vector<listed_image> images{};   ///< By path.
  std::vector<notice> warnings{};       ///< Why code is missing or doubtful.
};

}  // namespace opcore
