#pragma once

#include <opcore/formats/detail/table_grid.hpp>
#include <opcore/reports/call_graph.hpp>
#include <opcore/reports/call_tree.hpp>
#include <set>

namespace opcore::detail {

/// The rows of trees, and of tables of inclusive cost: two shares, an amount, and a function.
class stack_grid {
 public:
  grid data;

  template <class Group>
  stack_grid(const dataset& source, const std::vector<Group>& groups, const table_style& style,
             bool is_short)
      : names_{naming_of(source)},
        style_{style},
        as_text_{style.format == table_format::text},
        is_short_{is_short},
        names_event_{!as_text_ || (!groups.empty() && groups.front().event != groups.back().event)},
        names_group_{!groups.empty() && !groups.front().labels.empty()} {
    std::set<std::string> titles;
    for (const sample_group& each : groups)
      titles.insert(amount_title(source.catalog()[each.event]));
    const std::string title = !as_text_ || titles.empty() ? "samples"
                              : titles.size() == 1        ? *titles.begin()
                                                          : "amount";
    data.columns = {{as_text_ ? "inclusive %" : "inclusive_percent", kind::percent},
                    {as_text_ ? "self %" : "self_percent", kind::percent},
                    {title, kind::number}};
    add_interval_columns(data, style);
    if (names_event_) data.columns.push_back({"event"});
    if (names_group_) data.columns.push_back({"group"});
    add(groups);
  }

 private:
  using kind = grid::kind;

  /// One tree after another. In text the depth is an indent; otherwise it is a column.
  void add(const std::vector<tree>& trees) {
    if (!as_text_) data.columns.insert(data.columns.end(), {{"depth", kind::number}, {"image"}});
    if (style_.source_lines && !as_text_) data.columns.push_back({"location"});
    if (style_.source_lines)
      data.columns.push_back({as_text_ ? "called at" : "call_site", kind::path});
    data.columns.push_back({"symbol", kind::symbol});
    const auto shared =
        as_text_ && is_short_ ? names_in_several_images(trees) : std::set<std::string_view>{};
    for (const tree& whole : trees) {
      for (const tree_node& node : whole.nodes) {
        const bool counts_self = whole.direction == tree_direction::bottom_up && whole.has_self;
        auto& row = start_row(whole, node.inclusive,
                              whole.has_self ? std::optional{node.self} : std::nullopt,
                              counts_self ? node.self : node.inclusive.value_or(node.self));
        if (!as_text_)
          row.insert(row.end(), {std::uint64_t{node.depth}, node.function.image().label()});
        if (style_.source_lines && !as_text_) row.emplace_back(location_of(node.function));
        if (style_.source_lines)
          row.emplace_back(node.call_file.empty() ? ""
                           : as_text_ ? fmt::format("{}:{}", node.call_file, node.call_line)
                                      : location_text(std::string{node.call_file}, node.call_line,
                                                      style_.full_paths));
        if (as_text_) {
          std::string name = name_of(node.function);
          if (shared.contains(name))
            name.append(" in ").append(base_name(node.function.image().label()));
          row.emplace_back(grid::nested{node.depth, std::move(name), note_on(node.function)});
        } else {
          row.emplace_back(name_of(node.function));
        }
      }
    }
  }

  /// The text of a tree has no column that would tell these apart.
  [[nodiscard]] std::set<std::string_view> names_in_several_images(
      const std::vector<tree>& trees) const {
    boost::unordered_flat_map<std::string_view, text_id> first_images;
    std::set<std::string_view> shared;
    for (const tree& whole : trees) {
      for (const tree_node& node : whole.nodes) {
        const text_id label = names_.images.label(node.function.image().id);
        if (first_images.try_emplace(node.function.short_name(), label).first->second != label)
          shared.insert(node.function.short_name());
      }
    }
    return shared;
  }

  /// The functions of each graph, by inclusive cost.
  void add(const std::vector<graph>& graphs) {
    if (style_.source_lines) data.columns.push_back({"location"});
    data.columns.insert(data.columns.end(), {{"image", kind::path}, {"symbol", kind::symbol}});
    for (const graph& whole : graphs) {
      std::vector<graph_node> nodes = whole.nodes;
      std::erase_if(nodes, [&](const graph_node& each) {
        return each.inclusive.percent_of(whole.total) < style_.threshold;
      });
      std::ranges::stable_sort(nodes, [](const graph_node& a, const graph_node& b) {
        return std::tie(b.inclusive.weight, b.self.weight) <
               std::tie(a.inclusive.weight, a.self.weight);
      });
      if (style_.reversed) std::ranges::reverse(nodes);
      for (const auto& [function, self, inclusive] : nodes) {
        auto& row = start_row(whole, inclusive, self, inclusive);
        if (style_.source_lines) row.emplace_back(location_of(function));
        row.emplace_back(function.image().label());
        row.emplace_back(name_of(function).append(as_text_ ? note_on(function) : ""));
      }
    }
  }

  std::vector<grid::cell>& start_row(const sample_group& whole,
                                     const std::optional<tally>& inclusive,
                                     const std::optional<tally>& self, const tally& counted) {
    const event& measured = names_.catalog[whole.event];
    auto& row = data.rows.emplace_back();
    row = {inclusive ? inclusive->percent_of(whole.total) : grid::cell{},
           self ? self->percent_of(whole.total) : grid::cell{},
           as_text_ ? grid::cell{amount_text(counted, measured)} : counted.samples};
    add_interval_cells(row, style_, counted, whole.total, measured);
    if (names_event_) row.emplace_back(measured.name);
    if (names_group_) row.emplace_back(whole.label());
    return row;
  }

  [[nodiscard]] std::string name_of(const function_view& function) const {
    return is_short_ ? function.short_name() : function.name();
  }
  static std::string_view note_on(const function_view& function) {
    return function.is_inlined() ? " (inlined)" : "";
  }
  [[nodiscard]] std::string location_of(const function_view& function) const {
    return location_text(function.file(), function.line(), style_.full_paths);
  }

  naming& names_;
  const table_style& style_;
  bool as_text_;
  bool is_short_;
  bool names_event_;
  bool names_group_;
};

}  // namespace opcore::detail
