#pragma once

#include <opcore/model/imported_code.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/sources/folded/line.hpp>
#include <opcore/sources/line_reader.hpp>
#include <unordered_map>

namespace opcore::detail::folded {

/// The `SampleSource` for folded stacks: lines of `outermost;...;leaf COUNT`. Some tools put the
/// thread's name first and some do not, so the first name is both a frame and the `comm`.
class reader {
 public:
  /// Folded stacks have no magic number, so the sign is text in which at least half of the lines
  /// are a stack with a count.
  static bool recognises(bytes start) {
    std::size_t stacks = 0;
    std::size_t others = 0;
    for_each_line(start, [&](std::string_view text) {
      if (line::is_blank_or_comment(text)) return;
      const auto parsed = line::parse(text);
      stacks += parsed && !parsed->stack.empty() ? 1 : 0;
      others += parsed ? 0 : 1;
    });
    return stacks != 0 && stacks >= others && start.find('\0') == bytes::npos;
  }

  reader(input_file input, opcore::catalog& catalog) : input_{std::move(input)}, catalog_{catalog} {
    catalog_.info.format = "folded stacks";
    event_ = catalog_.add(
        event{.name = "samples", .period = survey(), .stacks = stack_method::imported});
    scale_ = std::max<std::uint64_t>(catalog_[event_].period, 1);
  }

  opcore::catalog& catalog() { return catalog_; }

  std::span<const sample> next_batch() {
    constexpr std::size_t batch_size = 4096;
    batch_.clear();
    for (std::optional<std::string_view> text;
         batch_.size() < batch_size && (text = lines_.next());)
      add_line(trim(*text));
    return batch_;
  }

 private:
  /// Reads the counts ahead. Gives the weight of a count of 1, which makes all weights whole.
  [[nodiscard]] std::uint64_t survey() const {
    std::uint64_t scale = 1;
    long double total = 0;
    std::optional<bool> has_two_counts;
    line_reader lines{input_};
    while (const auto text = lines.next()) {
      const auto parsed =
          line::is_blank_or_comment(trim(*text)) ? std::nullopt : line::parse(trim(*text));
      if (!parsed) continue;
      scale = std::max(scale, parsed->amount.scale());
      total += static_cast<long double>(parsed->amount.whole) + 1;
      has_two_counts = has_two_counts.value_or(true) && parsed->has_second_count();
    }
    if (has_two_counts.value_or(false))
      throw error{
          "has two counts on every line, as a differential flame graph has", input_.name(),
          "Give the two profiles to opdiff. To get the first: sed -E 's/ +[^ ]+ *$//' FILE; "
          "the second: sed -E 's/ +[^ ]+( +[^ ]+) *$/\\1/' FILE"};
    while (scale > 1 && total * static_cast<long double>(scale) > 1e15L) scale /= 10;
    return scale;
  }

  void add_line(std::string_view text) {
    if (line::is_blank_or_comment(text)) return;
    const auto parsed = line::parse(text);
    if (!parsed)
      return lines_.skip(catalog_, "does not end in a count",
                         "Write each stack as 'outermost;...;leaf COUNT'.");
    if (text.size() > limit::stack_depth && std::ranges::count(text, ';') >= limit::stack_depth)
      throw error{"the line has more than 65536 frames", lines_.place(), "Shorten it."};
    sample next{.event = event_};
    weigh(parsed->amount, next);
    if (next.weight == 0) return;
    std::string_view names = parsed->stack;
    do next.stack = catalog_.add(next.stack, take_frame(names));
    while (!names.empty());
    names = parsed->stack;
    std::string_view comm = take_until(names, ';');
    take_mark(comm);
    next.task = catalog_.add(task{.comm = std::string{comm}});
    if (catalog_.leaf_image(next.stack).in_kernel()) next.mode = cpu_mode::kernel;
    batch_.push_back(next);
  }

  /// Samples are whole, so what is rounded off one line is carried over to the next.
  void weigh(count amount, sample& into) {
    if (amount.whole >= limit::total / scale_)
      throw error{"the profile's counts add up to more than 2^63", input_.name(),
                  "It is damaged, or its counts need a larger unit."};
    carried_ += amount.millionths;
    into.count = amount.whole + carried_ / count::finest;
    carried_ %= count::finest;
    // An earlier input without decimals has made each weight a sample.
    into.weight =
        scale_ == 1 ? into.count
                    : amount.whole * scale_ + (amount.millionths * std::min(scale_, count::finest) +
                                               count::finest / 2) /
                                                  count::finest;
    if (into.count != 0) into.weight = std::max<std::uint64_t>(into.weight, 1);
  }

  /// Removes a name, and those of the functions that were inlined into it.
  frame take_frame(std::string_view& names) {
    const std::string_view all = names;
    std::size_t length = take_until(names, ';').size();
    for (std::string_view rest = names; !rest.empty(); names = rest) {
      std::string_view name = take_until(rest, ';');
      const std::size_t marked_length = name.size();
      if (take_mark(name) != mark::inlined) break;
      length += 1 + marked_length;
    }
    const std::string key{all.substr(0, length)};
    return memoized(frames_, key, [&] { return make_frame(key); });
  }

  frame make_frame(std::string_view names) {
    if (names == "[truncated]") return truncation_mark(stack_end::unexplained);
    std::string_view holder = take_until(names, ';');
    const mark kind = take_mark(holder);
    std::vector<source_location> chain(names.empty() ? 0 : 1);
    for (std::string_view name : split(names, ';')) {
      take_mark(name);
      chain.push_back({.function = std::string{name}});
    }
    std::ranges::reverse(chain);
    const char* label = kind == mark::kernel ? "[kernel]" : kind == mark::generated ? "[anon]" : "";
    return made_.add(catalog_.add(imported::image_called(label, 0, imported::folded_stacks)),
                     std::nullopt, holder.empty() ? "[unknown]" : holder, std::move(chain));
  }

  input_file input_;
  line_reader lines_{input_};
  opcore::catalog& catalog_;
  imported::frame_maker made_{catalog_};
  event_id event_{};
  std::uint64_t scale_ = 1;
  std::uint64_t carried_ = count::finest / 2;
  std::unordered_map<std::string, frame> frames_;
  std::vector<sample> batch_;
};

}  // namespace opcore::detail::folded
