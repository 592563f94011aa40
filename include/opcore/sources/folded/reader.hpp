#pragma once

#include <fmt/core.h>

#include <opcore/base/input_file.hpp>
#include <opcore/base/progress.hpp>
#include <opcore/model/catalog.hpp>
#include <opcore/model/stack_end.hpp>
#include <unordered_map>

namespace opcore::detail::folded {

/// The `SampleSource` for folded stacks: lines of `comm;outermost;...;leaf COUNT`.
class reader {
 public:
  /// Folded stacks have no magic number, so the sign is text in which some line ends in a count.
  static bool recognises(bytes start) {
    bool found = false;
    for_each_line(start, [&](std::string_view line) {
      found = found || (!line.starts_with('#') && parse_line(line));
    });
    return found && start.find('\0') == bytes::npos;
  }

  reader(input_file input, opcore::catalog& names) : input_{std::move(input)}, catalog_{names} {
    catalog_.info.format = "folded stacks";
    event_ = catalog_.add(event{.name = "samples", .period = 1, .stacks = stack_method::imported});
    image_ = catalog_.add(image{.kind = image_kind::unknown,
                                .path = "[unknown]",
                                .problem = "folded stacks name no images"});
    for (const auto& [offset, named] : catalog_[image_].symbols) offsets_[named.name] = offset;
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() {
    constexpr std::size_t block_size = 1U << 20U;
    for (batch_.clear(); batch_.empty() && !at_end_;) {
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
      if (!at_end_ && text_.find('\n', fresh) == std::string::npos) {
        if (text_.size() > limit::line_length) refuse(line_number_ + 1, "is longer than 64 MiB");
        continue;
      }
      const std::size_t whole =
          at_end_ && !input_.cut_short() ? text_.size() : text_.rfind('\n') + 1;
      for (std::string_view lines{text_.data(), whole}; !lines.empty();)
        add_line(trim(take_until(lines, '\n')));
      text_.erase(0, whole);
    }
    return batch_;
  }

 private:
  struct parsed_line {
    std::string_view stack;
    std::uint64_t count;
  };

  static std::optional<parsed_line> parse_line(std::string_view line) {
    const std::size_t blank = line.find_last_of(" \t");
    if (blank == std::string_view::npos ||
        line.find_first_not_of("0123456789", blank + 1) != std::string_view::npos)
      return std::nullopt;
    const auto count = parse_number(line.substr(blank + 1));
    return count ? std::optional{parsed_line{trim(line.substr(0, blank)), *count}} : std::nullopt;
  }

  [[noreturn]] void refuse(std::uint64_t line, const std::string& cause) const {
    throw error{"the line " + cause, fmt::format("{}:{}", input_.name(), line),
                "Write each stack on a line of its own, or shorten this one."};
  }

  void add_line(std::string_view line) {
    ++line_number_;
    const auto parsed = parse_line(line);
    // A thread's name may start with #, so such a line is a comment only if it has no stack.
    if (line.empty() ||
        (line.starts_with('#') && (!parsed || line.find(';') == std::string_view::npos)))
      return;
    if (!parsed) {
      if (catalog_.counters[counter::damaged_records]++ == 0)
        catalog_.warn({fmt::format("{}:{}: the line does not end in a whole number of samples; "
                                   "such lines are left out",
                                   input_.name(), line_number_),
                       "Write each stack as 'comm;outermost;...;leaf COUNT'."});
      return;
    }
    if (parsed->count == 0) return;
    if (line.size() > limit::stack_depth && std::ranges::count(line, ';') > limit::stack_depth)
      refuse(line_number_, "has more than 65536 frames");
    std::string_view frames = parsed->stack;
    const std::string_view comm = take_until(frames, ';');
    // A lone name is all that is known of its samples, so it is their function too.
    if (frames.empty()) frames = comm;
    stack_id stack = stack_id::empty;
    while (!frames.empty())
      stack = catalog_.add(stack, frame_named(take_until(frames, ';'), stack == stack_id::empty));
    batch_.push_back({.stack = stack,
                      .task = catalog_.add(task{.comm = std::string{comm}}),
                      .event = event_,
                      .count = parsed->count,
                      .weight = parsed->count});
  }

  frame frame_named(std::string_view name, bool is_outermost) {
    if (is_outermost && name == "[truncated]") return truncation_mark(stack_end::unexplained);
    const auto [entry, is_new] =
        offsets_.try_emplace(std::string{name}, file_offset{offsets_.size()});
    if (is_new) catalog_.add(image_, symbol{entry->first, entry->second, 1});
    return {image_, entry->second};
  }

  input_file input_;
  opcore::catalog& catalog_;
  event_id event_{};
  image_id image_{};
  std::unordered_map<std::string, file_offset> offsets_;
  std::uint64_t position_ = 0;
  std::uint64_t line_number_ = 0;
  bool at_end_ = false;
  std::string text_;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::folded
