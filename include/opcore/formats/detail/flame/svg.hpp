#pragma once

#include <opcore/formats/detail/flame/script_text.hpp>  // CMake makes it from html/.
#include <opcore/formats/detail/flame/tree.hpp>
#include <opcore/formats/detail/text_sink.hpp>

// Draws a flame tree. The picture is complete without its script, html/js/svg_main.js, which adds
// zooming and searching where a browser runs it.
namespace opcore::detail {

/// `text` as XML content that takes at most `columns` cells of a fixed-width font.
inline std::string svg_text(std::string_view text, std::size_t columns) {
  constexpr std::size_t longest_character = 4;
  const std::string safe = printable(text.substr(0, (columns + 1) * longest_character));
  std::string shown;
  std::size_t used = 0;
  std::size_t before_last_cell = 0;
  for (std::string_view rest = safe; !rest.empty();) {
    const std::string_view next = rest.substr(0, utf8_length(rest));
    rest.remove_prefix(next.size());
    if (used < columns) before_last_cell = shown.size();
    used += next.size() > 2 ? 2 : 1;  // Most of the long ones are wide.
    if (used > columns) {
      shown.erase(before_last_cell).append("…");
      break;
    }
    shown += next;
  }
  return xml_escaped(shown);
}

/// A colour as 0xRRGGBB.
enum class rgb : std::uint32_t {};

/// The colour that lies `part` of the way between two.
inline rgb blend(rgb from, rgb to, double part) {
  std::uint32_t mixed = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    const auto channel = [&](rgb of) { return static_cast<double>(index(of) >> shift & 255U); };
    mixed |= static_cast<std::uint32_t>(std::lerp(channel(from), channel(to), part)) << shift;
  }
  return rgb{mixed};
}

/// A colour, and the words that go with it: a box's figures, or an entry of the legend.
struct flame_paint {
  rgb fill{};
  std::string text;
};

struct flame_heading {
  std::string title;
  std::string subtitle;
  std::vector<flame_paint> legend;
};

class flame_svg {
 public:
  flame_svg(text_sink& out, const flame_tree& tree) : out_{out}, tree_{tree} {}

  void write(const flame_heading& heading,
             const std::function<flame_paint(const flame_tree::node&)>& paint) {
    constexpr std::size_t most_boxes = 10000;
    constexpr double thinnest = 0.1;
    const auto boxes = tree_.arrange(most_boxes, thinnest / span);
    const std::size_t rows = std::ranges::max(boxes, {}, &flame_tree::box::depth).depth + 1;
    const double bottom = top + row_height * static_cast<double>(rows);
    write_head(heading, bottom + margin);
    if (tree_.root().size() > 0) {
      // Flames taller than a screen would show only their tips, so they hang from the top.
      constexpr std::size_t rows_on_a_screen = 40;
      for (const flame_tree::box& each : boxes) {
        const std::size_t row = rows > rows_on_a_screen ? each.depth : rows - 1 - each.depth;
        write_box(each, top + row_height * static_cast<double>(row), paint(tree_[each.position]));
      }
    } else {
      out_.print("<text class=\"note\" x=\"{}\" y=\"{}\">No samples</text>\n", margin, bottom - 6);
    }
    write_names(boxes.size() == tree_.size());
    out_.print("<script><![CDATA[{}]]></script>\n</svg>\n", flame_script);
  }

 private:
  static constexpr double width = 1200;
  static constexpr double margin = 16;
  static constexpr double span = width - 2 * margin;
  static constexpr double top = 88;
  static constexpr double row_height = 18;
  static constexpr double cell_width = 6.65;  // Of the usual fixed-width fonts, at 11 pixels.

  void write_head(const flame_heading& heading, double height) {
    out_.print(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\">\n<style>{2}</style>\n"
        "<rect class=\"page\" width=\"{0}\" height=\"{1}\"/>\n"
        "<text class=\"title\" x=\"{3}\" y=\"29\">{4}</text>\n"
        "<text class=\"note\" x=\"{3}\" y=\"49\">{5}</text>\n",
        width, height, flame_style, margin, svg_text(heading.title, 105),
        svg_text(heading.subtitle, 170));
    double x = margin;
    for (const flame_paint& each : heading.legend) {
      out_.print(
          "<circle cx=\"{:.0f}\" cy=\"66\" r=\"5\" fill=\"#{:06x}\"/>"
          "<text class=\"note\" x=\"{:.0f}\" y=\"70\">{}</text>\n",
          x + 5, index(each.fill), x + 15, svg_text(each.text, 40));
      x += 36 + cell_width * static_cast<double>(each.text.size());
    }
  }

  /// `data-box` is for the script: the number of its name, its depth, and its left edge and width
  /// as shares of the whole.
  void write_box(const flame_tree::box& placed, double y, const flame_paint& paint) {
    constexpr std::size_t longest_name = 400;
    constexpr double padding = 3;
    const flame_tree::node& shown = tree_[placed.position];
    const std::string& name = tree_[shown.title].first;
    const double scale = span / tree_.root().size();
    const double x = margin + placed.left * scale;
    const double length = shown.size() * scale;
    out_.print(
        "<g data-box=\"{} {} {:.8g} {:.6g}\"><title>{} ({})</title>"
        "<rect x=\"{:.2f}\" y=\"{}\" width=\"{:.2f}\" height=\"{}\" rx=\"2\" fill=\"#{:06x}\"/>",
        named_.intern(shown.title), placed.depth, placed.left / tree_.root().size(),
        shown.size() / tree_.root().size(), svg_text(name, longest_name),
        svg_text(paint.text, longest_name), x, y, length - std::min(0.6, length / 4),
        row_height - 1, index(paint.fill));
    if (const double cells = (length - 2 * padding) / cell_width; cells >= 3)
      out_.print("<text x=\"{:.1f}\" y=\"{}\">{}</text>", x + padding, y + 12.5,
                 svg_text(tree_.short_name(shown.title), static_cast<std::size_t>(cells)));
    out_.write("</g>\n");
  }

  /// The names in full, each once, for the script to search and to label zoomed boxes with.
  void write_names(bool has_all_boxes) {
    out_.print("<metadata data-has-all-boxes=\"{}\">\n", has_all_boxes);
    for (const flame_tree::label_id each : named_.keys()) {
      const std::string& whole = tree_[each].first;
      const std::string& shortened = tree_.short_name(each);
      out_.print("<desc{}>{}</desc>\n",
                 shortened == whole ? "" : " data-short=\"" + xml_escaped(shortened) + '"',
                 xml_escaped(whole));
    }
    out_.write("</metadata>\n");
  }

  text_sink& out_;
  const flame_tree& tree_;
  interner<flame_tree::label_id> named_;  // The labels of the boxes so far.
};

}  // namespace opcore::detail
