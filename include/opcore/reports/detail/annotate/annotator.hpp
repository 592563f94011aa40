#pragma once

#include <opcore/analysis/detail/names/image_warnings.hpp>
#include <opcore/model/unsampled.hpp>
#include <opcore/reports/annotate.hpp>
#include <opcore/reports/detail/annotate/binary_code.hpp>
#include <opcore/reports/detail/annotate/call_site_counter.hpp>
#include <opcore/reports/detail/annotate/code_lister.hpp>
#include <opcore/reports/detail/annotate/generated_code.hpp>

namespace opcore::detail {

class annotator {
 public:
  /// `has_own_lines` is for a dataset whose lines do not come from `symbols`.
  annotator(annotation& made, file_symbols& symbols, bool has_own_lines,
            const any_disassembler& decoder, const annotate_options& request)
      : made_{made},
        symbols_{symbols},
        has_own_lines_{has_own_lines},
        decoder_{decoder},
        request_{request} {}

  /// `data` has all samples, and `made.source` those of the chosen functions.
  void run(const dataset& data, const std::function<bool(frame_id)>& is_chosen) {
    sampled_code sampled{made_.source, made_.columns};
    made_.total = sampled.total;
    for (const sample_view& each : data) made_.columns.add(made_.whole, each);
    if (request_.calls)
      call_site_counter{names_, lines_, sampled, is_chosen, names_functions_}.add(
          data, made_.columns,
          [&](const image& owner) { return built_at(symbols_.images().open(owner)); });
    for (notice& each : check_included(request_.functions, names_))
      made_.warnings.push_back(std::move(each));
    for (const auto& [id, each] : sampled.images) add_image(names_.catalog[id], each);
    std::ranges::stable_sort(made_.images, {}, &listed_image::recorded_path);
    if (request_.calls) lines_.charge_own_lines(data, made_.columns);
    made_.files =
        lines_.take_files(request_.assembly ? 0 : request_.threshold, made_, names_functions_);
    explain_gaps();
    if (sampled.images.empty())
      warn("no samples were selected", "'opreport -l' lists the functions that have some.");
  }

 private:
  void warn(std::string text, std::string remedy) {
    made_.warnings.push_back({std::move(text), std::move(remedy)});
  }

  static std::uint64_t built_at(binary* file) {
    return file != nullptr ? to_nanoseconds(file->elf().status().st_mtim) : 0;
  }

  /// Code that no user could annotate is worth a word only if it matters.
  [[nodiscard]] bool matters(const sampled_image& sampled) const {
    return sampled.amount.reaches(1, made_.total) || !is_sampled(made_.total);
  }

  void explain_gaps() {
    without_lines_.write_to(made_.warnings, [](std::uint64_t samples, const std::string& images) {
      return fmt::format("no debug information for the {} in {}",
                         samples != 0 ? quantity(samples, "sample") : "calls", images);
    });
    without_files_.write_to(made_.warnings, [](std::uint64_t samples, const std::string& images) {
      return fmt::format("the {} in {} are not annotated",
                         samples != 0 ? fmt::format("{} samples", samples) : "calls", images);
    });
    if (request_.source) check_files();
    for (notice& each : symbols_.doubts()) made_.warnings.push_back(std::move(each));
  }

  void add_image(const image& owner, const sampled_image& sampled) {
    if (request_.assembly && request_.source && is_generated_code(owner) && !owner.lines.empty())
      lines_.add(sampled, 0);
    if (request_.assembly && is_generated_code(owner)) return add_generated(owner, sampled);
    image_store& store = symbols_.images();
    binary* file = request_.assembly ? store.open_for_code(owner) : store.open(owner);
    if (file == nullptr && (has_own_lines_ || !owner.lines.empty()) &&
        is_sampled(lines_.add(sampled, 0)) && !request_.assembly)
      return;
    if (file == nullptr) return explain_absence(owner, sampled);
    if (request_.source || request_.extras) {
      const tallies placed = lines_.add(sampled, built_at(file));
      if (request_.source && !is_sampled(placed) && matters(sampled) && !has_calling_line(sampled))
        explain_missing_source(owner, sampled);
    }
    if (const auto why = owner.in_kernel() ? symbols_.explain_missing_lines(owner) : std::nullopt)
      warn(why->text + ", so " + file->elf().path() + " is used", why->remedy);
    binary_code code{symbols_, owner, *file};
    if (request_.assembly) {
      const std::string& path = file->elf().path();
      made_.images.push_back({owner.label(), path.empty() ? owner.label() : path, code.format(),
                              list(owner, code, sampled)});
    } else if (request_.extras && decoder_ && file->dwarf_file() != nullptr) {
      add_loops(code, sampled);
    }
  }

  void add_generated(const image& owner, const sampled_image& sampled) {
    generated_code code{names_.catalog, owner};
    if (code.empty()) return explain_absence(owner, sampled);
    made_.images.push_back(
        {owner.label(), owner.label(), code.format(), list(owner, code, sampled)});
  }

  bool has_calling_line(const sampled_image& sampled) {
    return sampled.samples == 0 && std::ranges::any_of(sampled.functions, [&](const auto& each) {
             return names_.frames.origin(each.first).file != text_id::empty;
           });
  }

  void explain_missing_source(const image& owner, const sampled_image& sampled) {
    if (owner.in_kernel())
      without_lines_.add(owner.label(), sampled.samples,
                         {"", symbols_.images().kernel().remedy(owner)});
    if (owner.kind == image_kind::file)
      without_lines_.add(owner.label(), sampled.samples,
                         {"", std::string{"Compile it with -g or install its debug symbols"} +
                                  (request_.assembly ? "." : "; --assembly needs neither.")});
  }

  void explain_absence(const image& owner, const sampled_image& sampled) {
    const found_file& found = symbols_.images().outcome(owner);
    notice why = found.problem;
    if (owner.kind == image_kind::source && request_.assembly)
      why = {"they have no machine code", "--source shows their lines."};
    if (is_unsampled(owner))
      why = {"they stand for CPU time that was not sampled", "'opreport -l' shows its kinds."};
    if (owner.kind == image_kind::file) {
      why.remedy = symbols_.explain_missing_file(owner).remedy;
    } else if (!matters(sampled) && !found.was_expected) {
      return;
    }
    if (why.text.empty()) why.text = "no file holds that code";
    if (why.remedy.empty()) why.remedy = "'opreport -d' shows their addresses.";
    without_files_.add(owner.label(), sampled.samples, why);
  }

  template <ImageCode Code>
  std::vector<code_listing> list(const image& owner, Code& code, const sampled_image& sampled) {
    code_lister lister{
        code, decoder_, names_, {request_.source || request_.extras, request_.extras}};
    std::vector<code_listing> listings;
    tallies wanted;
    for (const auto& [id, each] : sampled.functions) {
      if (!each.amount.reaches(request_.threshold, made_.total) && !each.frames.empty()) continue;
      wanted += each.amount;
      lister.add(listings, id, each);
    }
    tallies listed;
    for (const code_listing& each : listings) {
      listed += each.amount;
      lines_.add_loops(each);
    }
    if (is_generated_code(owner)) {
      // Pages with hardly any samples are not stored.
      if (listed[0].percent_of(wanted[0]) < 95 && matters(sampled))
        warn("some samples in " + owner.label() + " are not annotated: their code was " +
                 (owner.kind == image_kind::source ? "interpreted, or " : "") +
                 "replaced, or had gone before it was read",
             "'opreport -d' shows their addresses.");
    } else if (std::is_neq(rank(listed, wanted)))
      warn("some samples in " + owner.label() + " are not annotated: their code cannot be read",
           owner.in_kernel() && has_code(symbols_.images().open_for_code(owner)->elf())
               ? "It was made at run time, or its place in the file is not known."
               : "opannotate decodes x86-64, x86, AArch64 and Arm, and needs the binary itself.");
    std::ranges::sort(listings, [](const code_listing& a, const code_listing& b) {
      const auto order = rank(a.amount, b.amount);
      return std::is_neq(order) ? std::is_lt(order)
                                : a.instructions[0].address < b.instructions[0].address;
    });
    return listings;
  }

  /// Source can be annotated without a disassembler, so its failure only costs the loops.
  void add_loops(binary_code& code, const sampled_image& sampled) try {
    code_lister lister{code, decoder_, names_, {.loops = true}};
    for (const auto& [id, each] : sampled.functions) {
      std::vector<code_listing> listings;
      if (can_decode_) lister.add(listings, id, each);
      for (const code_listing& listing : listings) lines_.add_loops(listing);
    }
  } catch (const error& failure) {
    can_decode_ = false;
    warn(std::string{"loops are not marked: "} + failure.what(), failure.remedy());
  }

  /// Few users have the sources of the system, so those are missed only if none of their own shows.
  void check_files() {
    const bool shows_own = std::ranges::any_of(made_.files, [](const annotated_file& each) {
      return each.is_own && each.text->is_readable();
    });
    std::vector<std::string> unreadable;
    std::vector<std::string> newer;
    std::vector<std::string> shorter;
    for (const annotated_file& file : made_.files) {
      const bool is_listed =
          is_sampled(file.own) && file.own.reaches(request_.threshold, made_.total);
      if (!file.text->is_readable()) {
        if (file.is_own || ((is_listed || names_functions_) && !shows_own))
          unreadable.push_back(file.name);
      } else if (lines_.is_newer_than_code(file)) {
        newer.push_back(file.text->path);
      } else if (file.lines.rbegin()->first > file.text->lines.size()) {
        shorter.push_back(file.text->path);
      }
    }
    if (!unreadable.empty())
      warn("unable to open for reading: " + list_some(unreadable),
           "Say where sources are with --search-dirs and --base-dirs.");
    if (!newer.empty())
      warn(list_some(newer) + (newer.size() == 1 ? " is" : " are") +
               " newer than the binary, so samples may be on the wrong lines",
           "Build and record again, or point --search-dirs at the source that was compiled.");
    if (!shorter.empty())
      warn(list_some(shorter) + (shorter.size() == 1 ? " has" : " have") +
               " fewer lines than the file that was compiled",
           "Point --search-dirs at the source that was compiled.");
  }

  annotation& made_;
  naming& names_ = naming_of(made_.source);
  file_symbols& symbols_;
  bool has_own_lines_;
  const any_disassembler& decoder_;
  const annotate_options& request_;
  bool names_functions_ = request_.only || !request_.functions.included.empty();
  line_counter lines_{names_, *made_.texts, request_.calls};
  image_warnings without_lines_;
  image_warnings without_files_;
  bool can_decode_ = true;
};

}  // namespace opcore::detail

OPCORE_API opcore::annotation opcore::annotate(const dataset& data, const any_disassembler& decoder,
                                               const annotate_options& options) {
  using namespace detail;
  annotate_options request = options;
  request.assembly = options.assembly && decoder;
  naming& names = naming_of(data);
  const auto is_chosen = [&names, functions = options.functions, only = options.only](frame_id id) {
    const auto is_meant = [&](const code_location& each) { return each.function == id_of(*only); };
    return functions.keeps(names, names.frames.innermost(id)) &&
           (!only || std::ranges::any_of(names.frames.shown_functions(id), is_meant));
  };
  if (options.functions.may_use_short_names()) name_all_functions(data);
  const dataset chosen = options.functions.empty() && !options.only
                             ? data
                             : part_of(data, [is_chosen](const sample_view& each) {
                                 return is_chosen(leaf_of(each));
                               });
  annotation made{chosen, options.columns ? *options.columns : column_set{data},
                  std::make_shared<source_store>(options.sources)};
  auto* files = dynamic_cast<file_symbols*>(names.table.files.get());
  std::optional<file_symbols> own;
  annotator{made, files != nullptr ? *files : own.emplace(), files == nullptr, decoder, request}
      .run(data, is_chosen);
  if (!options.sources.included.empty() && made.files.empty())
    made.warnings.push_back(
        {"no sampled source file passes --include-file", "opreport --group-by file lists them."});
  return made;
}
