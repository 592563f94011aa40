#pragma once

#include <opcore/object/inlined_copies.hpp>
#include <opcore/record/call_tracker.hpp>
#include <opcore/record/probe_choice.hpp>
#include <opcore/record/probe_outline.hpp>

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
    if (images.empty())
      throw error{"the kernel cannot probe the first instruction of " + listed(refused_), "",
                  "Probe a caller instead."};
    if (!refused_.empty())
      warnings.push_back(
          {"left out, as the kernel cannot probe the first instruction: " + listed(refused_),
           "Probe a caller instead."});
    if (!inlined_.empty())
      warnings.push_back(
          {"calls that the compiler inlined are not counted, and there are some of " +
               listed(inlined_),
           "To count them all, build with -fno-inline."});
    if (!renamed_.empty())
      notes.push_back("names for the same code are counted together: " + listed(renamed_));
  }

  std::vector<of_image> images;
  std::deque<probe_subject> subjects;
  std::vector<std::string> notes;
  std::vector<notice> warnings;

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
    std::vector<elf_address> starts;
    for (const auto& each : chosen.functions) starts.push_back(each.first);
    const inlined_copies copies{*image.code, starts};
    for (const auto& [start, name] : chosen.functions) {
      add_function(image, start, name);
      if (copies.exist_of(start)) inlined_.push_back(demangle(name));
    }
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
    if (!outline.entry) return refused_.push_back(demangle(name));
    probe_subject* subject = &subjects.emplace_back(probe_subject{
        .start = offset_of(image, start), .is_go = code.is_go(start), .escapes = outline.escapes});
    site_at(image, *outline.entry).enters = subject;
    for (const elf_address at : outline.returns) site_at(image, at).ends.push_back(subject);
    for (const elf_address at : outline.repeats) site_at(image, at).repeats = subject;
    for (const elf_address at : outline.after_repeats) site_at(image, at).goes_on = subject;
    if (const auto shown = function_finder{*image.code, image.path}.find(subject->start);
        shown && demangle(shown->name) != demangle(name))
      renamed_.push_back(demangle(name) + " as " + demangle(shown->name));
    outlines_.push_back({&image, start, name, subject, std::move(outline)});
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
  std::vector<std::string> inlined_;
  std::vector<std::string> renamed_;
};

}  // namespace opcore::detail
