#pragma once

#include <fmt/format.h>

#include <opcore/base/io/input_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/model/catalog.hpp>

namespace opcore::detail {

/// The lines of a text profile of any size, whatever editor saved it.
class line_reader {
 public:
  explicit line_reader(const input_file& input) : input_{input} {}

  /// Without its end. It lasts until the next call. Nothing at the end of the file.
  std::optional<std::string_view> next() {
    if (lines_.empty() && !refill()) return std::nullopt;
    ++number_;
    std::string_view line = take_until(lines_, '\n');
    if (line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }

  /// `FILE:LINE` of the last line.
  [[nodiscard]] std::string place() const { return fmt::format("{}:{}", input_.name(), number_); }

  /// Counts the last line as damaged. The first such line gets a warning.
  void skip(catalog& catalog, std::string_view cause, const char* remedy) {
    ++catalog.counters[counter::damaged_records];
    if (!std::exchange(has_skipped_, true))
      catalog.warn(
          {fmt::format("{}: the line {}; such lines are left out", place(), cause), remedy});
  }

 private:
  bool refill() {
    constexpr std::size_t block_size = 1U << 20U;
    text_.erase(0, std::exchange(whole_, 0));
    while (whole_ == 0 && !at_end_) {
      const std::string block = input_.data().read_at(position_, block_size);
      // What is left of the last block has no end of line, unless in its last byte.
      const std::size_t fresh = text_.size() - (text_.empty() ? 0 : 1);
      text_ += position_ == 0 ? without_byte_order_mark(block) : block;
      position_ += block.size();
      note_progress("reading", position_, input_.data().size());
      // Old Macs end a line with a carriage return alone.
      for (std::size_t at = fresh; (at = text_.find('\r', at)) < text_.size() - 1; ++at)
        if (text_[at + 1] != '\n') text_[at] = '\n';
      at_end_ = block.empty();
      if (at_end_ && !input_.cut_short()) {
        whole_ = text_.size();
      } else if (text_.find('\n', fresh) != std::string::npos) {
        whole_ = text_.rfind('\n') + 1;
      } else if (text_.size() > limit::line_length) {
        ++number_;
        throw error{"the line is longer than 64 MiB", place(), "Break it up, or shorten it."};
      }
    }
    lines_ = {text_.data(), whole_};
    return whole_ != 0;
  }

  const input_file& input_;
  std::string text_;
  std::size_t whole_ = 0;   // The length of the whole lines in `text_`.
  std::string_view lines_;  // Those that are still to be given.
  std::uint64_t position_ = 0;
  std::uint64_t number_ = 0;
  bool at_end_ = false;
  bool has_skipped_ = false;
};

}  // namespace opcore::detail
