#pragma once

#include <opcore/record/probes/call_tracker.hpp>
#include <opcore/record/probes/choice.hpp>
#include <opcore/record/probes/inlined_entry.hpp>
#include <opcore/record/probes/outline.hpp>

namespace opcore::detail {

/// Decides which instructions get a probe, and what a hit on each one means.
class probe_plan {
 public:
  struct of_image {
    probe_image* image;
    std::map<file_offset, probe_site> sites{};
  };

  probe_plan(const probe_choice& choice, probe_image* program, const instruction_decoder& decode)
      : decode_{decode} {
    check_size(choice);
    for (const probe_choice::of_image& each : choice.chosen) add_image(each);
    link_tail_calls();
    std::vector<probe_image*> callers;
    for (const outlined& each : outlines_)
      if (each.needs_return_sites()) callers.insert(callers.end(), {each.image, program});
    for (probe_image* each : std::set(callers.begin(), callers.end()))
      if (each != nullptr && each->code->elf().machine() == host_architecture)
        add_return_sites(*each);
    if (images.empty() && refused_.empty())
      throw error{"no instruction marks the beginning of any inlined call of " + listed(uncounted_),
                  "", "Build with -fno-inline, or probe a caller instead."};
    if (images.empty())
      throw error{"the kernel cannot probe the first instruction of " + listed(refused_), "",
                  "Probe a caller instead."};
    if (!refused_.empty())
      warnings.push_back(
          {"left out, as the kernel cannot probe the first instruction: " + listed(refused_),
           "Probe a caller instead."});
    warn_of_inlining();
    if (!renamed_.empty())
      notes.push_back("names for the same code are counted together: " + listed(renamed_));
  }

  std::vector<of_image> images;
  std::deque<probe_subject> subjects;
  std::vector<std::string> notes;
  std::vector<notice> warnings;

  /// How many of the functions were inlined somewhere, or may have been.
  [[nodiscard]] std::size_t inexact_functions() const {
    return counted_.size() + uncounted_.size() + undescribed_.size();
  }

 private:
  struct outlined {
    probe_image* image;
    elf_address start;
    std::string name;
    probe_subject* subject;
    probe_outline outline;

    [[nodiscard]] bool needs_return_sites() const { return outline.escapes && !subject->is_go; }
  };

  static std::string listed(std::vector<std::string> names) {
    constexpr std::size_t most = 5;
    const std::size_t count = names.size();
    names.resize(std::min(count, most));
    return join(names, ", ") + (count > most ? fmt::format(" and {} more", count - most) : "");
  }

  static void check_size(const probe_choice& choice) {
    constexpr std::size_t most = 5000;
    std::size_t count = 0;
    for (const probe_choice::of_image& each : choice.chosen) count += each.functions.size();
    if (count > most)
      throw error{fmt::format("{} functions match, and at most {} can be probed", count, most), "",
                  "Narrow the glob. A plain recording shows which functions matter."};
  }

  static file_offset offset_of(const probe_image& image, elf_address at) {
    if (const auto offset = image.code->elf().to_offset(at)) return *offset;
    throw error{fmt::format("the address {:#x} is not in the file", at.value), image.path,
                "Build it again."};
  }

  probe_site& site_at(probe_image& image, elf_address at) {
    const auto known = std::ranges::find(images, &image, &of_image::image);
    return (known != images.end() ? *known : images.emplace_back(of_image{&image}))
        .sites[offset_of(image, at)];
  }

  probe_code& code_of(probe_image& image) {
    return code_.try_emplace(&image, *image.code, decode_).first->second;
  }

  void add_image(const probe_choice::of_image& chosen) {
    probe_image& image = *chosen.image;
    const std::size_t first = outlines_.size();
    for (const auto& [start, name] : chosen.functions) add_function(image, start, name);
    if (!chosen.functions.empty() || !chosen.only_inlined.empty()) add_inlined(chosen, first);
    for (const auto& [at, found] : chosen.markers) {
      probe_site& site = site_at(image, at);
      site.marks = &subjects.emplace_back(probe_subject{
          .start = offset_of(image, at), .marker = found.provider + ":" + found.name});
      if (found.semaphore) site.semaphore = offset_of(image, *found.semaphore);
    }
  }

  void add_function(probe_image& image, elf_address start, const std::string& name) {
    probe_code& code = code_of(image);
    probe_outline outline{code, start};
    if (!outline.entry) return refused_.push_back(demangled(name));
    probe_subject* subject = &subjects.emplace_back(probe_subject{
        .start = offset_of(image, start), .is_go = code.is_go(start), .escapes = outline.escapes});
    site_at(image, *outline.entry).enters = subject;
    for (const elf_address at : outline.returns) site_at(image, at).ends.push_back(subject);
    for (const elf_address at : outline.repeats) site_at(image, at).repeats = subject;
    for (const elf_address at : outline.after_repeats) site_at(image, at).goes_on = subject;
    if (const auto shown = function_finder{*image.code, image.path}.find(subject->start);
        shown && demangled(shown->name) != demangled(name))
      renamed_.push_back(demangled(name) + " as " + demangled(shown->name));
    outlines_.push_back({&image, start, name, subject, std::move(outline)});
  }

  /// Of the symbols of one function, the first in this order is charged with its inlined calls. The
  /// others are gcc's parts and clones, or a deleting destructor.
  static auto rank(const outlined& symbol) {
    const std::string& name = symbol.name;
    return std::tuple{is_part(name), name.ends_with("D0Ev"), is_clone(symbol), symbol.start};
  }

  static bool is_part(const std::string& name) { return name.find(".part.") != std::string::npos; }
  static bool is_clone(const outlined& symbol) {
    return !symbol.subject->is_go && symbol.name.find('.') != std::string::npos;
  }

  /// For the functions from `outlines_[first]` on, and those that have no code of their own.
  void add_inlined(const probe_choice::of_image& chosen, std::size_t first) {
    probe_image& image = *chosen.image;
    const inlined_copies& known = image.inlined();
    std::map<const inlined_copies::function*, std::vector<const outlined*>> symbols_of;
    for (std::size_t i = first; i < outlines_.size(); ++i) {
      const outlined& symbol = outlines_[i];
      auto functions = known.functions_at(symbol.start);
      if (functions.empty() && known.function_called(symbol.name) != nullptr)
        functions.push_back(known.function_called(symbol.name));
      if (functions.empty()) undescribed_.push_back(demangled(symbol.name));
      for (const auto* each : functions) symbols_of[each].push_back(&symbol);
    }
    for (const inlined_copies::function& each : known.functions()) {
      if (const auto* symbols = find_value(symbols_of, &each)) {
        add_copies_beside(*symbols, each);
      } else if (const std::string* name = find_value(chosen.only_inlined, &each)) {
        probe_subject& subject =
            subjects.emplace_back(probe_subject{.marker = *name, .is_only_inlined = true});
        (add_copies(image, each, subject) ? counted_ : uncounted_).push_back(*name);
      }
    }
  }

  void add_copies_beside(const std::vector<const outlined*>& symbols,
                         const inlined_copies::function& function) {
    const outlined& main =
        *std::ranges::min(symbols, {}, [](const auto* each) { return rank(*each); });
    const std::string name = demangled(main.name);
    if (!function.copies.empty()) {
      // A part is called from the copies, so their calls would count twice in its row.
      const bool are_counted =
          !is_part(main.name) && add_copies(*main.image, function, *main.subject);
      (are_counted ? counted_ : uncounted_).push_back(name);
    } else if (is_part(main.name) ||
               (function.is_marked_inlined &&
                std::ranges::none_of(symbols, [](const auto* each) { return is_clone(*each); }))) {
      uncounted_.push_back(name);
    } else if (!main.image->inlined().knows_all_copies(function)) {
      undescribed_.push_back(name);
    }
  }

  /// Whether every copy has got a probe.
  bool add_copies(probe_image& image, const inlined_copies::function& function,
                  const probe_subject& subject) {
    constexpr std::size_t most = 10'000;
    probe_code& code = code_of(image);
    std::size_t added = 0;
    for (const Dwarf_Die& each : function.copies) {
      const auto entry = probed_copies_ < most
                             ? countable_entry(image.inlined().describe(each), code)
                             : std::nullopt;
      if (!entry) continue;
      probe_site& site = site_at(image, *entry);
      site.holder = offset_of(image, code.body_at(*entry)->start);
      added += site.inlines.insert(&subject).second ? 1U : 0U;
      ++probed_copies_;
    }
    return added == function.copies.size();
  }

  void warn_of_inlining() {
    const auto warn = [&](const std::vector<std::string>& names, const char* cause,
                          const char* remedy) {
      if (!names.empty())
        warnings.push_back({"counts are lower bounds for " + listed(names) + ": " + cause, remedy});
    };
    const char* remedy = "For exact counts, build with -fno-inline.";
    warn(counted_, "inlined calls are counted, but the compiler may have merged or removed some",
         remedy);
    warn(uncounted_, "some inlined calls have no entry at which to count them", remedy);
    warn(undescribed_, "debug information is missing, so inlined calls cannot be ruled out",
         "Build all of the image with -g, or install its debug symbols.");
  }

  void link_tail_calls() {
    for (const outlined& from : outlines_) {
      for (const outlined& to : outlines_) {
        const auto link = [&](const auto& jumps, const auto& target) {
          if (const auto jump = jumps.find(target); jump != jumps.end())
            from.subject->tail_calls.emplace(to.subject, offset_of(*from.image, jump->second));
        };
        if (from.image == to.image) link(from.outline.tail_calls, to.start);
        link(from.outline.imported_tail_calls, to.name);
      }
    }
  }

  /// The end of a call that leaves for unknown code is seen where it comes back to its caller.
  void add_return_sites(probe_image& image) {
    std::set<elf_address> starts;
    std::set<std::string_view> imports;
    for (const outlined& each : outlines_) {
      if (!each.needs_return_sites()) continue;
      imports.insert(each.name);
      if (each.image == &image) starts.insert(each.start);
    }
    probe_code& code = code_of(image);
    code.for_each_call(
        [&](elf_address target) {
          const std::string_view import = code.import_at(target);
          return import.empty() ? starts.contains(target) : imports.contains(import);
        },
        [&](const probe_code::step& after) {
          if (after.takes_probe) site_at(image, after.at).resumes = true;
        });
  }

  const instruction_decoder& decode_;
  std::map<probe_image*, probe_code> code_;
  std::deque<outlined> outlines_;
  std::vector<std::string> refused_;
  // The inlined functions: with a probe on every copy, without, and with copies that may be
  // unknown.
  std::vector<std::string> counted_;
  std::vector<std::string> uncounted_;
  std::vector<std::string> undescribed_;
  std::size_t probed_copies_ = 0;
  std::vector<std::string> renamed_;
};

}  // namespace opcore::detail
