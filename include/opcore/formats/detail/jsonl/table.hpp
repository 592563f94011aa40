#pragma once

#include <opcore/analysis/detail/fold.hpp>
#include <opcore/formats/detail/export_terms.hpp>

namespace opcore::detail {

/// One profile as the rows of a table for query engines. docs/fleet.md describes the columns.
class jsonl_table {
 public:
  /// The rows of one day and host. Either is empty if it is not known.
  struct partition {
    std::string date;
    std::string host;

    friend auto operator<=>(const partition&, const partition&) = default;
  };

  static distinctions needs(std::uint64_t interval) {
    return {
        .stacks = true, .threads = true, .states = true, .interval = interval, .on_calendar = true};
  }

  /// `samples` have been folded as `needs(interval)` says.
  jsonl_table(std::span<const sample_view> samples, resolver& names, std::uint64_t interval)
      : names_{names} {
    const std::uint64_t started = names.names().info.started;
    std::vector<text_id> stack;
    for (const sample_view& each : samples) {
      stack.clear();
      names.for_each_function(each.raw().stack, [&](function_id function) {
        stack.push_back(names[function].name);
        return true;
      });
      if (stack.empty()) stack.push_back(names.intern(each.symbol()));
      const std::uint64_t time = started - started % interval + each.raw().time;
      const auto date = [&](const char* format) {
        return started != 0 ? calendar_text(time, format) : "";
      };
      const std::string head = columns_of(each, date("%FT%TZ"));
      partitions_[{date("%F"), each.task().host}]
                 [{names.intern(head), {stack.rbegin(), stack.rend()}}] += each.amount();
    }
  }

  /// Calls `visit(partition, write)`, where `write(sink)` writes that partition's rows.
  template <class Visit>
  void for_each_partition(Visit visit) const {
    for (const auto& each : partitions_)
      visit(each.first, [&](auto& sink) {
        for (const auto& [key, amount] : each.second) sink.write(line_of(key, amount));
      });
  }

 private:
  using row_key = std::pair<text_id, std::vector<text_id>>;

  static std::string text_or_null(std::string_view text) {
    return text.empty() ? "null" : json_string(text);
  }

  /// All that come before the stack.
  static std::string columns_of(const sample_view& taken, const std::string& time) {
    const task& thread = taken.task();
    const bool has_program = thread.app != image_id::unknown && !taken.app().in_kernel();
    const std::string app = taken.app().label();
    return fmt::format(
        R"({{"time":{},"host":{},"cgroup":{},"process":{},"app":{},"build_id":{},"pid":{},"comm":{},"event":{},"state":"{}","image":{},"symbol":{})",
        text_or_null(time), text_or_null(thread.host), text_or_null(thread.cgroup),
        json_string(exported_name(has_program ? base_name(app) : thread.comm)), json_string(app),
        text_or_null(!taken.app().build_id.empty() ? taken.app().build_id
                                                   : taken.app().content_hash),
        thread.pid >= 0 ? std::to_string(thread.pid) : "null",
        json_string(exported_name(thread.comm)), json_string(taken.event().name),
        state_name(taken.raw().state), json_string(taken.image().label()),
        json_string(exported_name(taken.symbol())));
  }

  [[nodiscard]] std::string line_of(const row_key& key, const tally& amount) const {
    std::string line = names_[key.first] + R"(,"stack":[)";
    for (const text_id each : key.second)
      line.append(json_string(exported_name(names_[each]))) += ',';
    line.back() = ']';
    return line += fmt::format(R"(,"samples":{},"weight":{}}})"
                               "\n",
                               amount.samples, amount.weight);
  }

  resolver& names_;
  std::map<partition, std::map<row_key, tally>> partitions_;
};

}  // namespace opcore::detail
