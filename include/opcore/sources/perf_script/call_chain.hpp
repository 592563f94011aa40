#pragma once

#include <opcore/model/imported_code.hpp>
#include <opcore/model/stack_end.hpp>
#include <opcore/perf/mapped_image.hpp>
#include <opcore/sources/perf_script/line.hpp>
#include <unordered_map>

namespace opcore::detail::perf_script {

/// Collects the frames of one sample after another, from the innermost.
class call_chain {
 public:
  explicit call_chain(catalog& catalog) : catalog_{catalog} {}

  [[nodiscard]] std::size_t size() const { return size_; }

  /// `text` is a valid `frame_line`.
  void add(std::string_view text) {
    if (size_ == levels_.size()) levels_.emplace_back();
    levels_[size_].code = trim(text);
    levels_[size_++].source.clear();
  }

  /// `FILE:LINE` of the last frame. With it, perf says here that the frame is inlined.
  void add_source(std::string_view text) { levels_[size_ - 1].source = text; }

  /// Gives the stack, and starts anew.
  stack_id take() {
    found_.clear();
    for (std::size_t first = 0; first < size_;) {
      const std::size_t end = end_of_frame(first);
      key_.clear();
      for (std::size_t i = first; i < end; ++i)
        key_.append(levels_[i].code).append("\n").append(levels_[i].source).append("\n");
      found_.push_back(memoized(frames_, key_, [&] { return make_frame(first, end); }));
      first = end;
    }
    size_ = 0;
    if (found_.empty() || found_.front().image == image_id::truncated)
      found_.insert(found_.begin(), no_frame());
    stack_id stack = stack_id::empty;
    for (auto each = found_.rbegin(); each != found_.rend(); ++each)
      stack = catalog_.add(stack, *each);
    return stack;
  }

 private:
  struct level {
    std::string code;
    std::string source;

    [[nodiscard]] bool is_inlined() const {
      return code.ends_with(" (inlined)") || source.ends_with(" (inlined)");
    }
    [[nodiscard]] frame_line parsed() const {
      return frame_line::parse(code).value_or(frame_line{});
    }
  };

  /// Inlined functions have the address of the one that holds them. perf calls that one inlined as
  /// well if its symbol has another name, so a recursion shows only by the names coming round.
  [[nodiscard]] std::size_t end_of_frame(std::size_t first) const {
    std::size_t end = first + 1;
    while (end < size_ && levels_[end - 1].is_inlined() &&
           levels_[end].parsed().address == levels_[first].parsed().address &&
           levels_[end].code != levels_[first].code)
      ++end;
    return end;
  }

  static source_location location_of(const level& of) {
    std::string_view text = of.source;
    if (text.ends_with(" (inlined)")) text.remove_suffix(10);
    const std::size_t colon = text.rfind(':');
    const auto line = parse_number<std::uint32_t>(text.substr(colon + 1));
    if (colon == std::string_view::npos || line.value_or(0) == 0) return {};
    return {.file = std::string{text.substr(0, colon)}, .line = *line};
  }

  static image image_of(const frame_line& code) {
    constexpr std::uint64_t kernel_half = std::uint64_t{1} << 63U;
    const std::string_view name = base_name(code.image);
    const auto called = [&](std::string_view label, std::uint64_t address) {
      return imported::image_called(label, address, imported::perf_script);
    };
    if (name.starts_with("vmlinux") || (name.empty() && code.address >= kernel_half))
      return called("[kernel]", 0);
    if (name.ends_with(".ko") || name.find(".ko.") != std::string_view::npos)
      return called(module_label(name), kernel_half);
    if ((name.starts_with("perf-") && name.ends_with(".map")) || name.starts_with("jitted-"))
      return called("[anon]", 0);
    return called(code.image, code.address);
  }

  /// For a sample that perf printed without an address, as it does a tracepoint's.
  frame no_frame() {
    if (!no_frame_) no_frame_ = made_.add(catalog_.add(image_of({})), std::nullopt, "");
    return *no_frame_;
  }

  frame make_frame(std::size_t first, std::size_t end) {
    const frame_line holder = levels_[end - 1].parsed();
    // That is where perf's own unwinder gave up.
    if (holder.address == ~std::uint64_t{0}) return truncation_mark(stack_end::unexplained);
    if (first == 0 && levels_[end - 1].is_inlined() && holder.image.empty())
      catalog_.warn(
          {"perf printed no image for some running functions, so they are in [unknown]",
           "Print the text with perf script --no-inline, or give opcore the perf.data file."});
    std::vector<source_location> chain;
    for (std::size_t i = first; i < end; ++i) {
      chain.push_back(location_of(levels_[i]));
      if (i + 1 != end) chain.back().function = levels_[i].parsed().symbol;
    }
    if (chain.size() == 1 && chain[0].file.empty()) chain.clear();
    return made_.add(catalog_.add(image_of(holder)), file_offset{holder.address}, holder.symbol,
                     std::move(chain));
  }

  catalog& catalog_;
  imported::frame_maker made_{catalog_};
  std::vector<level> levels_;  // The first `size_` are in use. The others keep their memory.
  std::size_t size_ = 0;
  std::optional<frame> no_frame_;
  std::string key_;
  std::unordered_map<std::string, frame> frames_;
  std::vector<frame> found_;
};

}  // namespace opcore::detail::perf_script
