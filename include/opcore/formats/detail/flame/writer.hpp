#pragma once

#include <opcore/formats/detail/export_terms.hpp>
#include <opcore/formats/detail/flame/svg.hpp>
#include <opcore/formats/exports.hpp>
#include <set>

namespace opcore::detail {

/// The range of colours for one kind of frame.
struct flame_shades {
  std::string_view meaning;
  rgb first;
  rgb last;

  /// A name has the same colour in every picture, on every machine.
  [[nodiscard]] rgb of(std::string_view name) const {
    std::uint32_t hash = 2166136261U;  // FNV-1a
    for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619U;
    return blend(first, last, hash % 251 / 250.0);
  }
};

/// By `frame_kind`.
inline constexpr std::array<flame_shades, 7> flame_palette{{
    {"user code", rgb{0xf4805c}, rgb{0xfbc54f}},
    {"inlined", rgb{0xfbcdb0}, rgb{0xfde7ae}},
    {"kernel", rgb{0x72aee8}, rgb{0x92d6e0}},
    {"no name", rgb{0xc2b59c}, rgb{0xd6cbb4}},
    {"waiting", rgb{0xa9b8d9}, rgb{0xa9b8d9}},
    {"truncated stack", rgb{0xc9a2e8}, rgb{0xc9a2e8}},
    {"thread", rgb{0xdedad6}, rgb{0xdedad6}},
}};

/// Each function is as wide as its weight.
inline void write_flame_graph(text_sink& out, const dataset& data, event_id event) {
  naming& names = naming_of(data);
  flame_tree tree;
  std::vector<flame_tree::label_id> labels;
  std::vector<flame_tree::label_id> stack;
  std::set<frame_kind> kinds;
  for (const sample_view& each : data) {
    if (each.raw().event != event) continue;
    stack.clear();

    names.for_each_function(each.raw().stack, [&](function_id function) {
      while (labels.size() <= index(function)) {
        const auto next = function_id(labels.size());
        labels.push_back(tree.intern(names.functions.name(next), kind_of(names, next)));
      }
      kinds.insert(tree[stack.emplace_back(labels[index(function)])].second);
      return true;
    });
    const std::string& comm = each.task().comm;
    if (!starts_with_comm(each))
      stack.push_back(tree.intern(comm.empty() ? "[unknown]" : comm, frame_kind::group));
    tree.add(stack, each.amount().samples, static_cast<double>(each.amount().weight));
  }

  // A short name depends on all the other functions, which are known only now.
  if (names.shortens(true))
    for (const flame_tree::label_id each : labels)
      tree.shorten(each, names.shown.of(tree[each].first));

  const catalog& catalog = data.catalog();
  const opcore::event shown =
      index(event) < catalog.event_count() ? catalog[event] : opcore::event{.name = "samples"};
  const auto amount_of = [&](const flame_tree::node& node) {
    return counts_samples(shown) ? quantity(node.samples, "sample")
                                 : weight_text(node.size(), shown.unit);
  };
  flame_heading heading{catalog.info.command.empty() ? "Flame graph" : catalog.info.command,
                        amount_of(tree.root()),
                        {}};
  if (shown.name != "samples") heading.subtitle += " of " + shown.name;
  if (shown.is_clock() && shown.is_sampled)
    heading.subtitle += fmt::format(", {:.3f} s", tree.root().size() / 1e9);
  heading.subtitle += ". Width is cost, and the order is by name.";
  for (const frame_kind kind : kinds) {
    const flame_shades& shades = flame_palette.at(index(kind));
    heading.legend.push_back({blend(shades.first, shades.last, 0.5), std::string{shades.meaning}});
  }
  flame_svg{out, tree}.write(heading, [&](const flame_tree::node& node) {
    const auto& [name, kind] = tree[node.title];
    return flame_paint{
        flame_palette.at(index(kind)).of(name),
        fmt::format("{}, {:.2f}%", amount_of(node), 100 * node.size() / tree.root().size())};
  });
}

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::write_flame_graph(const output& out,
                                                                 const dataset& data) {
  const detail::first_event first{data, "svg"};
  detail::write_flame_graph(sink_of(out), data, first.id);
  sink_of(out).finish();
  return first.warnings;
}
