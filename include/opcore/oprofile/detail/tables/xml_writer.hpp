#pragma once

#include <opcore/oprofile/detail/tables/symbol_graph.hpp>
#include <opcore/oprofile/detail/tables/symbol_listing.hpp>
#include <opcore/oprofile/detail/tables/xml_head.hpp>
#include <set>

namespace opcore::detail {

/// Writes the body of `opreport --xml`, in OProfile's schema 3.1 and with its white space.
class xml_writer {
 public:
  /// `around` is null unless the call graph is wanted.
  xml_writer(text_sink& out, const column_set& columns, naming& names, const layout& style,
             const neighbours* around)
      : out_{out},
        columns_{columns},
        names_{names},
        style_{style},
        around_{around},
        class_names_{xml_class_names(columns)} {}

  void write(std::vector<const symbol_entry*> listed) {
    std::ranges::stable_sort(listed, {}, [&](const symbol_entry* each) {
      return std::tuple{base_name(names_[each->app]), each->app, image_of(*each) != each->app,
                        base_name(names_[image_of(*each)]), image_of(*each)};
    });
    std::vector<std::size_t> all(columns_.size());
    std::iota(all.begin(), all.end(), 0);
    for_each_run(listed, &symbol_entry::app, [&](entries app) {
      if (columns_.size() != 0 && columns_.value(0, by::pid) != -1)
        return write_processes(app, all);
      out_.print("<binary  name={}>\n", xml_text(names_[app.front()->app]));
      write_images(app, all, false);
      out_.write("</binary>\n");
    });
    write_symbol_table(listed);
    write_details();
    out_.write("</profile>\n");
  }

 private:
  using entries = std::span<const symbol_entry* const>;
  using column_list = std::vector<std::size_t>;

  text_id image_of(const symbol_entry& entry) {
    return names_.images.path(names_[entry.function].image);
  }

  /// Visits each stretch of neighbours that agree in `key`.
  template <class Items, class Key, class Visit>
  static void for_each_run(const Items& items, Key key, Visit visit) {
    for (auto first = items.begin(); first != items.end();) {
      const auto end = std::find_if(first, items.end(), [&](const auto& each) {
        return std::invoke(key, each) != std::invoke(key, *first);
      });
      visit(std::span{first, end});
      first = end;
    }
  }

  static tallies sum_of(entries group, const column_list& shown) {
    tallies sum;
    for (const symbol_entry* each : group)
      for (const std::size_t i : shown) sum.add(i, each->amount[i], false);
    return sum;
  }

  static bool has_samples(const tallies& amount, const column_list& shown) {
    return std::ranges::any_of(
        shown, [&](std::size_t i) { return amount[i].samples != 0 || amount[i].weight != 0; });
  }

  void write_counts(const tallies& amount, const column_list& shown,
                    bool always_names_class = false) {
    for (const std::size_t i : shown) {
      const bool names_class = always_names_class || !class_names_[i].empty();
      if (amount[i].samples != 0 || amount[i].weight != 0)
        out_.print("<count{}>\n{}</count>\n",
                   names_class ? "  class=" + xml_text(class_names_[i]) : "",
                   counts_samples(columns_.event_of(i)) ? amount[i].samples : amount[i].weight);
    }
  }

  void write_processes(entries app, column_list all) {
    const tallies sum = sum_of(app, all);
    std::erase_if(all, [&](std::size_t i) { return sum[i].samples == 0 && sum[i].weight == 0; });
    std::ranges::stable_sort(all, {}, [&](std::size_t i) {
      return std::pair{columns_.value(i, by::pid), columns_.value(i, by::tid)};
    });
    for_each_run(
        all, [&](std::size_t i) { return columns_.value(i, by::pid); },
        [&](auto run) {
          const column_list process{run.begin(), run.end()};
          out_.print("<process  pid=\"{}\" name={}>\n", columns_.value(process[0], by::pid),
                     xml_text(names_[app.front()->app]));
          write_counts(sum, process);
          for_each_run(
              process, [&](std::size_t i) { return columns_.value(i, by::tid); },
              [&](auto part) {
                const column_list thread{part.begin(), part.end()};
                const std::int64_t tid = columns_.value(thread[0], by::tid);
                out_.print("<thread  tid=\"{}\">\n", tid == -1 ? "all" : std::to_string(tid));
                write_counts(sum, thread);
                write_images(app, thread, true);
                out_.write("</thread>\n");
              });
          out_.write("</process>\n");
        });
  }

  /// In a binary the application's own symbols stand outside any module.
  void write_images(entries app, const column_list& shown, bool in_thread) {
    for_each_run(
        app, [&](const symbol_entry* each) { return image_of(*each); },
        [&](entries held) {
          const tallies sum = sum_of(held, shown);
          if (in_thread && !has_samples(sum, shown) && around_ == nullptr) return;
          const bool is_module = in_thread || image_of(*held.front()) != held.front()->app;
          if (is_module)
            out_.print("<module  name={}>\n", xml_text(names_[image_of(*held.front())]));
          write_counts(sum, shown);
          for (const symbol_entry* each : held)
            if (around_ != nullptr || has_samples(each->amount, shown)) write_symbol(*each, shown);
          if (is_module) out_.write("</module>\n");
        });
  }

  /// Ids count up in order of first mention.
  std::size_t id_of(function_id function) {
    const auto [id, is_new] = ids_.insert(function);
    if (is_new) mentioned_.push_back({function});
    return id;
  }

  void write_symbol(const symbol_entry& entry, const column_list& shown) {
    const std::size_t id = id_of(entry.function);
    auto& details = mentioned_[id].details;
    const std::size_t first = details.size();
    for (const auto& [address, detail] : entry.details)
      if (has_samples(detail.second, shown))
        details.push_back({address, detail.first, &detail.second, shown});
    out_.print("<symbol  idref=\"{}\"{}>\n", id,
               details.size() > first
                   ? fmt::format(R"( detaillo="{}" detailhi="{}")", first, details.size() - 1)
                   : "");
    if (around_ != nullptr) {
      write_side("callers", around_->callers_of(entry), entry, shown);
      write_side("callees", around_->callees_of(entry), entry, shown);
    }
    write_counts(entry.amount, shown);
    out_.write("</symbol>\n");
  }

  void write_side(const char* name, const neighbours::side& side, const symbol_entry& owner,
                  const column_list& shown) {
    out_.print("<{}>\n", name);
    // As in OProfile, only the neighbours of a module's symbol say which image they are in.
    const bool names_images = image_of(owner) != owner.app;
    for (const neighbours::row& each : side.rows) {
      if (names_images) out_.print("<module  name={}>\n", xml_text(names_[image_of(*each.entry)]));
      out_.print("<symbol  idref=\"{}\"{}>\n", id_of(each.entry->function),
                 each.is_self ? " self=\"true\"" : "");
      write_counts(*each.amount, shown);
      out_.write(names_images ? "</symbol>\n</module>\n" : "</symbol>\n");
    }
    out_.print("</{}>\n", name);
  }

  /// By image path, then heaviest first.
  void write_symbol_table(entries listed) {
    std::vector<function_id> order;
    for (const symbol_entry* each : listed) order.push_back(each->function);
    std::ranges::stable_sort(order, {}, [&](function_id each) {
      return base_name(names_[names_.images.path(names_[each].image)]);
    });
    for (const mention& each : mentioned_) order.push_back(each.function);
    out_.write("<symboltable>\n");
    std::set<function_id> written;
    for (const function_id each : order) {
      const auto known = ids_.find(each);
      if (!known || !written.insert(each).second) continue;
      const code_location origin =
          style_.source_lines ? names_.frames.origin(each) : code_location{};
      out_.print("<symboldata  id=\"{}\"  name={}{}  startingaddr=\"{:08x}\"/>\n", *known,
                 xml_text(title_of(names_, each, names_.shortens(false))),
                 place(origin, text_id::empty), names_[each].address.value);
    }
    out_.write("</symboltable>\n");
  }

  [[nodiscard]] std::string place(const code_location& at, text_id known_file) const {
    if (at.file == text_id::empty) return "";
    return fmt::format("{} line=\"{}\"",
                       at.file != known_file ? " file=" + xml_text(names_[at.file]) : "", at.line);
  }

  void write_details() {
    if (std::ranges::all_of(mentioned_, [](const mention& each) { return each.details.empty(); }))
      return;
    std::string code_table;
    out_.write("<detailtable>\n");
    for (std::size_t id = 0; id < mentioned_.size(); ++id) {
      const auto& [function, details] = mentioned_[id];
      if (details.empty()) continue;
      out_.print("<symboldetails  id=\"{}\">\n", id);
      for (const address_detail& each : details) {
        const std::string at = style_.source_lines
                                   ? place(names_.frames.locations(each.place).front(),
                                           names_.frames.origin(function).file)
                                   : "";
        out_.print("<detaildata  id=\"{}\"  vmaoffset=\"{:08x}\"{}>\n", &each - details.data(),
                   each.address, at);
        write_counts(*each.amount, each.shown, true);
        out_.write("</detaildata>\n");
      }
      out_.write("</symboldetails>\n");
      const auto& shown = names_[function];
      symbol_files* files = names_.table.files.get();
      std::string hex =
          files != nullptr
              ? to_hex(files->read_code(names_.catalog[shown.image], shown.start, shown.size))
              : "";
      for (char& c : hex) c = c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
      if (!hex.empty()) code_table += fmt::format("<bytes  id=\"{}\">\n{}</bytes>\n", id, hex);
    }
    out_.print("</detailtable>\n<bytestable>\n{}</bytestable>\n", code_table);
  }

  struct address_detail {
    std::uint64_t address;
    frame_id place;
    const tallies* amount;
    column_list shown;
  };
  struct mention {
    function_id function;
    std::vector<address_detail> details{};
  };

  text_sink& out_;
  const column_set& columns_;
  naming& names_;
  const layout& style_;
  const neighbours* around_;
  std::vector<std::string> class_names_;
  interner<function_id> ids_;
  std::vector<mention> mentioned_;
};

}  // namespace opcore::detail
