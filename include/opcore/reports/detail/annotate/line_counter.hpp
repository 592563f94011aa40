#pragma once

#include <opcore/reports/detail/annotate/sampled_code.hpp>
#include <opcore/reports/detail/annotate/source_store.hpp>
#include <set>

namespace opcore::detail {

/// Adds up samples by source file and line.
class line_counter {
 public:
  line_counter(naming& names, source_store& sources, bool marks_own_files)
      : names_{names}, sources_{sources}, marks_own_files_{marks_own_files} {}

  /// The file of a place in a binary that was written at `built`, or 0.
  annotated_file& file_at(const code_location& place, std::uint64_t built) {
    annotated_file& file = file_named(names_[place.file]);
    file.is_own = file.is_own || (marks_own_files_ && names_.own.is_own(place));
    if (built != 0 && file.text->modified > built) newer_.insert(file.text);
    return file;
  }

  /// Charges each sample to its innermost line in the user's own code, if that line is known here.
  void charge_own_lines(const dataset& data, const column_set& columns) {
    std::map<std::pair<text_id, std::uint32_t>, tallies> sums;
    for (const sample_view& each : data)
      if (const auto place = names_.own.innermost(each.raw().stack);
          place && place->file != text_id::empty)
        columns.add(sums[{place->file, place->line}], each);
    for (const auto& [place, sum] : sums) {
      annotated_file& file = file_named(names_[place.first]);
      if (!file.lines.contains(place.second)) continue;
      file.lines[place.second].charged += sum;
      file.charged += sum;
    }
  }

  /// `built` is when the image's file was written, or 0. Gives the samples that have a file.
  tallies add(const sampled_image& sampled, std::uint64_t built) {
    tallies placed;
    for (const auto& [id, holder] : sampled.functions) {
      for (const auto& [frame, amount] : holder.frames) {
        const auto chain = names_.frames.locations(frame);
        if (chain.front().file != text_id::empty) placed += amount;
        add_chain(chain, amount, built);
      }
      if (const code_location origin = names_.frames.origin(id);
          origin.file != text_id::empty && !holder.frames.empty())
        add_function(file_named(names_[origin.file]).lines[origin.line], {id, names_},
                     holder.amount);
    }
    return placed;
  }

  void add_loops(const code_listing& code) {
    for (const code_loop& loop : code.loops) {
      const auto is_same_line = [&](const source_step& other) {
        return other.file == loop.place.file && other.line == loop.place.line;
      };
      // A loop within one of the same line is already in that one's total.
      auto outer = loop.parent;
      while (outer && !is_same_line(code.loops[*outer].place)) outer = code.loops[*outer].parent;
      if (!outer && !loop.place.file.empty())
        file_named(loop.place.file).lines[loop.place.line].loop += loop.amount;
    }
  }

  /// Whether the file was written after a binary that was compiled from it.
  [[nodiscard]] bool is_newer_than_code(const annotated_file& file) const {
    return newer_.contains(file.text);
  }

  /// The wanted files that reach the threshold with what was inlined into them, or are the user's
  /// and reach it with their calls. The user's come first, and then the heaviest.
  std::vector<annotated_file> take_files(double threshold, const annotation& made,
                                         bool keeps_all_callers) {
    const auto reaches = [&](const tallies& amount, const tallies& of) {
      return is_sampled(amount) && amount.reaches(threshold, of);
    };
    std::vector<annotated_file> kept;
    for (auto& [text, file] : files_)
      if ((reaches(file.with_inlined, made.total) ||
           ((file.is_own || keeps_all_callers) && reaches(file.calls, made.whole))) &&
          sources_.wants(text->path))
        kept.push_back(std::move(file));
    files_.clear();
    std::ranges::sort(kept, [&](const annotated_file& a, const annotated_file& b) {
      if (a.is_own != b.is_own) return a.is_own;
      const auto order = a.is_own ? rank(a.charged, b.charged) : rank(a.own, b.own);
      return std::is_neq(order) ? std::is_lt(order) : a.name < b.name;
    });
    return kept;
  }

 private:
  annotated_file& file_named(std::string_view name) {
    const source_text* text = &sources_.open(name);
    annotated_file& file = files_[text];
    // Of several spellings, such as `a/../x.h` and `x.h`, the shortest is shown.
    if (file.text == nullptr ||
        std::pair{name.size(), name} < std::pair{file.name.size(), std::string_view{file.name}})
      file.name = name;
    file.text = text;
    return file;
  }

  /// A sample counts once for a line and once for a file, however often they are in its chain.
  void add_chain(std::span<const code_location> chain, const tallies& amount, std::uint64_t built) {
    std::set<const annotated_file*> counted_files;
    std::set<const annotated_line*> counted_lines;
    for (const code_location& step : chain) {
      if (step.file == text_id::empty) continue;
      annotated_file& file = file_at(step, built);
      annotated_line& line = file.lines[step.line];
      const bool is_own = &step == chain.data();
      if (is_own) file.own += amount;
      if (counted_files.insert(&file).second) file.with_inlined += amount;
      if (counted_lines.insert(&line).second) (is_own ? line.own : line.inlined) += amount;
    }
  }

  static void add_function(annotated_line& line, function_view id, const tallies& amount) {
    auto& functions = line.functions;
    const auto known =
        std::ranges::find_if(functions, [&](auto& each) { return each.first == id; });
    (known != functions.end() ? *known : functions.emplace_back(id, tallies{})).second += amount;
    std::ranges::sort(functions, [](const auto& a, const auto& b) {
      const auto order = rank(a.second, b.second);
      return std::is_neq(order) ? std::is_lt(order) : a.first.name() < b.first.name();
    });
  }

  naming& names_;
  source_store& sources_;
  bool marks_own_files_;
  std::map<const source_text*, annotated_file> files_;
  std::set<const source_text*> newer_;
};

}  // namespace opcore::detail
