#pragma once

#include <opcore/oprofile/detail/annotate/arrows.hpp>
#include <opcore/oprofile/detail/annotate/layout.hpp>
#include <opcore/reports/detail/annotate/source_store.hpp>

namespace opcore::detail {

/// Lays out `opannotate --assembly` as OProfile does, which is objdump's text behind the counts.
class annotation_assembly_writer {
 public:
  /// With `sources`, each run of instructions follows its lines.
  annotation_assembly_writer(text_sink& out, const annotation_layout& layout, source_store* sources)
      : out_{out}, layout_{layout}, sources_{sources} {}

  void write(const listed_image& image) {
    // OProfile lists up to this many functions by weight, each with a banner, and more by address.
    constexpr std::size_t most_by_weight = 50;
    const bool by_address = image.listings.size() > most_by_weight;
    std::vector<const code_listing*> order;
    order.reserve(image.listings.size());
    for (const code_listing& each : image.listings) order.push_back(&each);
    if (by_address)
      std::ranges::sort(order, {}, [](const auto* each) { return each->instructions[0].address; });
    const std::string blank = layout_.prefix();
    const code_listing* previous = nullptr;
    for (const code_listing* each : order) {
      if (previous == nullptr)
        out_.print("{0}\n{0}{1}:     file format {2}\n{0}\n", blank, printable(image.path),
                   image.format);
      if (previous == nullptr || previous->section != each->section)
        out_.print("{0}\n{0}Disassembly of section {1}:\n", blank, printable(each->section));
      out_.print("{}\n", blank);
      write_listing(*each, image.format.starts_with("elf64") ? 16 : 8);
      if (by_address) previous = each;
    }
  }

 private:
  struct file_progress {
    std::uint32_t latest = 0;
    std::uint32_t furthest = 0;
  };

  void write_listing(const code_listing& code, int address_digits) {
    const palette& colours = layout_.style.colours;
    const std::array begun{std::pair{code.function, code.amount}};
    out_.print("{:0{}x} <{}>:{}\n", code.instructions[0].address.value, address_digits,
               colours.bold(printable(code.label)), layout_.totals(begun));
    // objdump drops leading zeros in fours, and keeps room for one.
    const int width = std::min(
        address_digits,
        static_cast<int>(
            fmt::format("{:x}", code.instructions.back().address.value).size() / 4 * 4 + 4));
    const jump_arrows arrows = layout_.style.is_on_terminal ? jump_arrows{code} : jump_arrows{};
    shown_ = {};
    progress_.clear();
    for (std::size_t i = 0; i < code.instructions.size(); ++i) {
      const listed_instruction& each = code.instructions[i];
      margin_ = arrows.above(i);
      write_loop_starts(code, i);
      write_inlining(code, i);
      if (sources_ != nullptr && !each.source.empty()) write_source(each.source.front());
      out_.print("{}{}{:{}x}:\t{}{}\n", layout_.prefix(each.amount), arrows.beside(i),
                 each.address.value, width,
                 layout_.heated(each.amount, instruction_text(each), each.calls),
                 callee_of(each) +
                     (is_sampled(each.calls) ? layout_.extra(layout_.calls(each.calls)) : ""));
      margin_ = arrows.above(i + 1);
      for (std::size_t loop = code.loops.size(); loop-- > 0;)
        if (code.loops[loop].last == i) write_extra(fmt::format("end of loop {}", loop + 1));
    }
  }

  void write_extra(std::string_view text) {
    std::string line = layout_.extra_line(text);
    if (!line.empty()) out_.write(line.insert(layout_.prefix().size(), margin_));
  }

  [[nodiscard]] std::string place_text(const source_step& step) const {
    if (step.file.empty()) return {};
    return fmt::format(" at {}:{}", printable(base_name(step.file)), step.line);
  }

  /// Targets keep their mangled names, as labels do.
  [[nodiscard]] std::string callee_of(const listed_instruction& each) const {
    if (each.decoded.flow == control_flow::next || each.symbol_offset != 0) return {};
    const std::string name = each.symbol.substr(0, each.symbol.find('@'));
    const std::string plain = name.empty() ? name : layout_.names.table.demangle(name);
    return plain != name ? layout_.extra(layout_.name_text(plain)) : "";
  }

  void write_loop_starts(const code_listing& code, std::size_t position) {
    for (std::size_t i = 0; i < code.loops.size(); ++i) {
      const code_loop& loop = code.loops[i];
      if (loop.first != position) continue;
      write_extra(fmt::format("loop {}{}{}: {}", i + 1,
                              loop.parent ? fmt::format(" in loop {}", *loop.parent + 1) : "",
                              place_text(loop.place), layout_.counts(loop.amount)));
    }
  }

  /// Each inlined function with the place of its call, innermost first.
  [[nodiscard]] std::string chain_text(const std::vector<source_step>& chain) const {
    std::string text;
    for (std::size_t i = 0; i + 1 < chain.size(); ++i)
      text += (i == 0 ? "inlined: " : ", in ") + layout_.name_text(chain[i].inlined) +
              place_text(chain[i + 1]);
    return text;
  }

  void write_inlining(const code_listing& code, std::size_t position) {
    if (!layout_.style.extras) return;
    if (position == 0) chain_.clear();
    std::string chain = chain_text(code.instructions[position].source);
    if (chain != chain_) write_extra(chain.empty() ? "not inlined" : chain);
    chain_ = std::move(chain);
  }

  /// As `objdump -S`: a line comes with up to five before it that have not been passed yet, and
  /// is not repeated when code returns to it from another file.
  void write_source(const source_step& step) {
    constexpr std::uint32_t context = 5;
    if (step.file.empty() || step.line == 0 ||
        (step.file == shown_.file && step.line == shown_.line))
      return;
    shown_ = step;
    const source_text& text = sources_->open(step.file);
    auto& [latest, furthest] = progress_[step.file];
    if (std::exchange(latest, step.line) == step.line || step.line > text.lines.size())
      return write_extra("source" + place_text(step));
    const std::uint32_t first = std::max(furthest + 1, step.line - std::min(step.line, context));
    for (std::uint32_t number = std::min(first, step.line); number <= step.line; ++number)
      out_.print("{}{}{}\n", layout_.prefix(), margin_,
                 layout_.style.colours.paint(ink::source, printable_source(text.line(number))));
    furthest = std::max(furthest, step.line);
  }

  text_sink& out_;
  const annotation_layout& layout_;
  source_store* sources_;
  std::string margin_;
  std::string chain_;
  source_step shown_;
  std::map<std::string_view, file_progress> progress_;
};

}  // namespace opcore::detail
