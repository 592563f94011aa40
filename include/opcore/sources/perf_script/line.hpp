#pragma once

#include <boost/container/small_vector.hpp>
#include <opcore/base/text.hpp>

// The lines that `perf script` prints. Each field can be left out, and names may have spaces:
//
//     COMM PID/TID [CPU] TIME: PERIOD EVENT: ADDRESS SYMBOL+OFFSET (IMAGE)
//
// With call chains the last three are on lines of their own, and a blank line ends the sample.
namespace opcore::detail::perf_script {

/// `ADDRESS SYMBOL+OFFSET (IMAGE)`
struct frame_line {
  std::uint64_t address = 0;
  std::string_view symbol{};  ///< Empty if perf found none.
  std::string_view image{};

  static std::optional<frame_line> parse(std::string_view text) {
    const auto address = parse_number(take_word(text), 16);
    if (!address) return std::nullopt;
    frame_line found{*address, trim(text)};
    found.take_image();
    if (const std::size_t plus = found.symbol.rfind("+0x");
        plus != std::string_view::npos && parse_number(found.symbol.substr(plus + 1)))
      found.symbol = found.symbol.substr(0, plus);
    if (found.symbol == "[unknown]") found.symbol = {};
    return found;
  }

 private:
  /// Whether text in parentheses is an image. A function's name can end in such text too.
  static bool is_image(std::string_view text) {
    return text.starts_with('/') || (text.starts_with('[') && text.ends_with(']')) ||
           text == "inlined" || text == "unknown" || text == "anon" || text.starts_with("bpf_") ||
           text.starts_with("vmlinux") || text.find(".so") != std::string_view::npos;
  }

  /// A path may have parentheses of its own. Other fields, such as `insn`, may follow it.
  void take_image() {
    std::size_t open = 0;
    std::size_t depth = 0;
    for (std::size_t at = 0; at < symbol.size(); ++at) {
      // Parameters follow their function's name without a space.
      if (symbol[at] == '(' && (depth != 0 || at == 0 || symbol[at - 1] == ' ') && depth++ == 0)
        open = at;
      if (symbol[at] != ')' || depth == 0 || --depth != 0) continue;
      const std::string_view inside = symbol.substr(open + 1, at - open - 1);
      if (!is_image(inside)) continue;
      symbol = trim(symbol.substr(0, open));
      if (inside != "inlined") image = inside.substr(0, inside.rfind(" (deleted)"));
      return;
    }
  }
};

/// The first line of a sample.
class sample_line {
 public:
  explicit sample_line(std::string_view text) : text_{text} {
    constexpr std::size_t most_words = 256;
    for (std::string_view rest = text; words_.size() < most_words;) {
      const std::size_t before = rest.size();
      const std::string_view next = take_word(rest);
      if (next.empty()) break;
      words_.push_back({next, before - rest.size() - (words_.empty() ? 0 : 1)});
    }
    std::size_t at = find(0, [&](std::size_t i) { return time_in(words_[i].text).has_value(); });
    std::size_t head_end = at;
    if (at != words_.size()) {
      time = time_in(words_[at++].text);
      if (at + 1 < words_.size() ? is_event(words_[at + 1].text) || words_[at].width < address_width
                                 : at < words_.size())
        if ((period = decimal(words_[at].text))) ++at;
    } else {
      head_end = at = find_event();
    }
    if (at < words_.size() && is_event(words_[at].text)) {
      event = words_[at++].text;
      event.remove_suffix(1);
    }
    const bool has_anchor = time || !event.empty();
    const std::size_t address = find_address(has_anchor ? at : 0, has_anchor);
    if (address != words_.size()) frame = from(address);
    rest = has_anchor && at < words_.size() ? from(at) : "";
    read_head(has_anchor ? head_end : address);
  }

  /// Whether it has more than any line of text might have.
  [[nodiscard]] bool is_sample() const { return time || !event.empty() || !frame.empty() || tid; }

  std::string_view comm;
  std::optional<std::int32_t> pid;  ///< A lone id stands for both.
  std::optional<std::int32_t> tid;
  std::optional<std::int32_t> cpu;
  std::optional<std::uint64_t> time;  ///< In nanoseconds.
  std::optional<std::uint64_t> period;
  std::string_view event;
  std::string_view rest;   ///< All that follows the event.
  std::string_view frame;  ///< Empty if a call chain follows.

 private:
  // perf pads these numbers, which tells them from ids and from the words of a name.
  static constexpr std::size_t id_width = 5;
  static constexpr std::size_t period_width = 10;
  static constexpr std::size_t address_width = 16;

  struct word {
    std::string_view text;
    std::size_t width;  ///< With its padding.
  };

  template <class Number = std::uint64_t>
  static std::optional<Number> decimal(std::string_view text) {
    return text.find_first_of("xX") == std::string_view::npos ? parse_number<Number>(text)
                                                              : std::nullopt;
  }

  static std::optional<std::uint64_t> time_in(std::string_view text) {
    if (!text.ends_with(':')) return std::nullopt;
    text.remove_suffix(1);
    const auto seconds = decimal(take_until(text, '.'));
    auto part = text.size() <= 9 ? decimal(text) : std::nullopt;
    if (!seconds || !part) return std::nullopt;
    for (std::size_t digits = text.size(); digits < 9; ++digits) *part *= 10;
    return *seconds * 1'000'000'000 + *part;
  }

  static bool is_event(std::string_view text) { return text.size() > 1 && text.ends_with(':'); }

  template <class Test>
  [[nodiscard]] std::size_t find(std::size_t start, Test test) const {
    while (start < words_.size() && !test(start)) ++start;
    return start;
  }

  /// A thread's name can have a word with a colon too, but no number before that.
  [[nodiscard]] std::size_t find_event() const {
    const std::size_t after_number = find(1, [&](std::size_t i) {
      const char last = words_[i - 1].text.back();
      return is_event(words_[i].text) && (last == ']' || (last >= '0' && last <= '9'));
    });
    if (after_number < words_.size()) return after_number;
    return find(0, [&](std::size_t i) {
      return is_event(words_[i].text) && (i + 1 == words_.size() || is_address(i + 1));
    });
  }

  [[nodiscard]] bool is_address(std::size_t i) const {
    return words_[i].width >= address_width && parse_number(words_[i].text, 16);
  }

  /// The last, since a sample's data address comes before it. In text that has lost its padding it
  /// is the one at `start`.
  [[nodiscard]] std::size_t find_address(std::size_t start, bool has_anchor) const {
    for (std::size_t i = words_.size(); i-- > start;)
      // A blank always comes before it, and none before a thread's name such as `dd`.
      if (is_address(i) && (i != 0 || words_[0].width > address_width)) return i;
    const bool is_frame = has_anchor && start < words_.size() &&
                          parse_number(words_[start].text, 16) && trim(text_).ends_with(')');
    return is_frame ? start : words_.size();
  }

  [[nodiscard]] std::string_view from(std::size_t first) const {
    return trim(text_.substr(static_cast<std::size_t>(words_[first].text.data() - text_.data())));
  }

  /// The words before `end` are taken from the right, and what remains is the thread's name.
  void read_head(std::size_t end) {
    const auto last = [&](std::size_t back = 1) {
      return end >= back ? words_[end - back].text : std::string_view{};
    };
    const auto is_cpu = [](std::string_view text) {
      return text.size() > 2 && text.starts_with('[') && text.ends_with(']') &&
             decimal<std::int32_t>(text.substr(1, text.size() - 2));
    };
    if (!time && decimal(last()) && (words_[end - 1].width >= period_width || is_cpu(last(2))))
      period = decimal(words_[--end].text);
    // The letters of the field `misc`.
    if (last().find_first_not_of("KUHGgMESp") == std::string_view::npos &&
        (is_cpu(last(2)) || (end > 2 && decimal(last(2).substr(last(2).find('/') + 1)))))
      --end;
    if (is_cpu(last())) {
      cpu = decimal<std::int32_t>(last().substr(1, last().size() - 2));
      --end;
    }
    std::string_view ids = last();
    pid = decimal<std::int32_t>(take_until(ids, '/'));
    tid = ids.empty() ? pid : decimal<std::int32_t>(ids);
    if (pid && tid && (time || !ids.empty() || words_[end - 1].width >= id_width)) {
      --end;
    } else {
      pid = tid = std::nullopt;
    }
    if (end != 0) comm = {words_.front().text.begin(), words_[end - 1].text.end()};
  }

  std::string_view text_;
  boost::container::small_vector<word, 16> words_;
};

}  // namespace opcore::detail::perf_script
