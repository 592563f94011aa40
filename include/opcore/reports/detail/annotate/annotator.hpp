#pragma once

#include <opcore/reports/annotate.hpp>
#include <opcore/reports/detail/annotate/binary_code.hpp>
#include <opcore/reports/detail/annotate/code_lister.hpp>
#include <opcore/reports/detail/annotate/generated_code.hpp>
#include <opcore/reports/detail/annotate/line_counter.hpp>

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

  void run(const sampled_code& sampled) {
    made_.total = sampled.total;
    for (const auto& [id, each] : sampled.images) add_image(names_.catalog[id], each);
    std::ranges::stable_sort(made_.images, {}, &listed_image::recorded_path);
    made_.files = lines_.take_files(request_.assembly ? 0 : request_.threshold, made_.total);
    if (request_.source) std::ranges::for_each(made_.files, [&](auto& each) { check(each); });
    for (notice& each : symbols_.doubts()) made_.warnings.push_back(std::move(each));
    if (sampled.images.empty())
      warn("no samples were selected", "'opreport -l' lists the functions that have some.");
  }

 private:
  void warn(std::string text, std::string remedy) {
    made_.warnings.push_back({std::move(text), std::move(remedy)});
  }

  /// Code that no user could annotate is worth a word only if it matters.
  [[nodiscard]] bool matters(const sampled_image& sampled) const {
    return sampled.amount.reaches(1, made_.total);
  }

  void add_image(const image& owner, const sampled_image& sampled) {
    if (request_.assembly && is_generated_code(owner)) return add_generated(owner, sampled);
    image_store& store = symbols_.images();
    binary* file = request_.assembly ? store.open_for_code(owner) : store.open(owner);
    if (file == nullptr && has_own_lines_ && is_sampled(lines_.add(sampled, 0)) &&
        !request_.assembly)
      return;
    if (file == nullptr) return explain_absence(owner, sampled);
    if (request_.source || request_.extras) {
      const tallies placed = lines_.add(sampled, to_nanoseconds(file->elf().status().st_mtim));
      if (request_.source && !is_sampled(placed) && matters(sampled))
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

  void explain_missing_source(const image& owner, const sampled_image& sampled) {
    const std::string text = fmt::format("no debug information for the {} in {}",
                                         quantity(sampled.samples, "sample"), owner.label());
    if (owner.in_kernel()) warn(text, symbols_.images().kernel().remedy(owner));
    if (owner.kind == image_kind::file)
      warn(text, std::string{"Compile it with -g or install its debug symbols"} +
                     (request_.assembly ? "." : "; --assembly needs neither."));
  }

  void explain_absence(const image& owner, const sampled_image& sampled) {
    const std::string lead =
        fmt::format("the {} samples in {} are not annotated: ", sampled.samples, owner.label());
    const found_file& found = symbols_.images().outcome(owner);
    const std::string& problem = found.problem.text;
    if (owner.kind == image_kind::file) {
      warn(lead + problem, symbols_.explain_missing_file(owner).remedy);
    } else if (matters(sampled) || found.was_expected) {
      warn(lead + (problem.empty() ? "no file holds that code" : problem),
           found.problem.remedy.empty() ? "'opreport -d' shows their addresses."
                                        : found.problem.remedy);
    }
  }

  template <ImageCode Code>
  std::vector<code_listing> list(const image& owner, Code& code, const sampled_image& sampled) {
    code_lister lister{
        code, decoder_, names_, {request_.source || request_.extras, request_.extras}};
    std::vector<code_listing> listings;
    tallies wanted;
    for (const auto& [id, each] : sampled.functions) {
      if (!each.amount.reaches(request_.threshold, made_.total)) continue;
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
        warn("some samples in " + owner.label() +
                 " are not annotated: their code was replaced, or had gone before it was read",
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

  void check(const annotated_file& file) {
    if (!file.text->is_readable()) {
      if (is_sampled(file.own) && file.own.reaches(request_.threshold, made_.total))
        warn("unable to open for reading: " + file.name,
             std::exchange(has_explained_search_, true)
                 ? ""
                 : "Say where sources are with --search-dirs and --base-dirs.");
    } else if (lines_.is_newer_than_code(file)) {
      warn(file.text->path + " is newer than the binary, so samples may be on the wrong lines",
           "Build and record again, or point --search-dirs at the source that was compiled.");
    } else if (file.lines.rbegin()->first > file.text->lines.size()) {
      warn(file.text->path + " has fewer lines than the file that was compiled",
           "Point --search-dirs at the source that was compiled.");
    }
  }

  annotation& made_;
  naming& names_ = naming_of(made_.source);
  file_symbols& symbols_;
  bool has_own_lines_;
  const any_disassembler& decoder_;
  const annotate_options& request_;
  line_counter lines_{names_, *made_.texts};
  bool can_decode_ = true;
  bool has_explained_search_ = false;
};

}  // namespace opcore::detail

OPCORE_API opcore::annotation opcore::annotate(const dataset& data, const any_disassembler& decoder,
                                               const annotate_options& options) {
  using namespace detail;
  annotate_options request = options;
  request.assembly = options.assembly && decoder;
  annotation made{data, options.columns ? *options.columns : column_set{data},
                  std::make_shared<source_store>(options.sources)};
  sampled_code sampled{data, made.columns};
  if (options.most_functions != 0)
    keep_hottest(sampled, made.columns, naming_of(data), options.most_functions);
  auto* files = dynamic_cast<file_symbols*>(naming_of(data).table.files.get());
  std::optional<file_symbols> own;
  annotator{made, files != nullptr ? *files : own.emplace(), files == nullptr, decoder, request}
      .run(sampled);
  if (!options.sources.included.empty() && made.files.empty())
    made.warnings.push_back(
        {"no sampled source file passes --include-file", "opreport --group-by file lists them."});
  return made;
}
