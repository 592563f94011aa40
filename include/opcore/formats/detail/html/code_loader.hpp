#pragma once

#include <opcore/formats/detail/html/code_choice.hpp>
#include <opcore/reports/detail/annotate/binary_code.hpp>
#include <opcore/reports/detail/annotate/code_lister.hpp>
#include <opcore/reports/detail/annotate/generated_code.hpp>

namespace opcore::detail {

/// The disassembled functions of an HTML report.
struct loaded_code {
  std::vector<code_listing> listings;
  std::map<function_id, std::uint64_t> built;  ///< When each one's binary was written.
  std::map<text_id, notice> notes;  ///< By an image's label: why its code is missing or doubtful.
  notice failure;                   ///< Why there is no code at all.
};

/// Disassembles the functions that a `code_chooser` takes, and notes for each image why it has
/// none.
class code_loader {
 public:
  code_loader(naming& names, const any_disassembler& decoder) : names_{names}, decoder_{decoder} {
    if (symbols_ == nullptr) symbols_ = &own_symbols_.emplace();
  }

  /// Call once.
  loaded_code load(const frame_tree& stacks) {
    const auto is_readable = [&](function_id id) { return has_code(names_[id].image); };
    for (const auto& [id, functions] : code_chooser{stacks, names_, is_readable}.choose()) {
      const image& owner = names_.catalog[id];
      if (owner.kind == image_kind::source) list_lines(owner, functions);
      if (is_generated_code(owner)) {
        generated_code code{names_.catalog, owner};
        list(code, functions, 0);
      } else if (binary* file = symbols_->images().open_for_code(owner)) {
        binary_code code{*symbols_, owner, *file};
        list(code, functions, to_nanoseconds(file->elf().status().st_mtim));
      }
    }
    return std::move(loaded_);
  }

 private:
  bool has_code(image_id id) {
    const auto [known, is_new] = has_code_.try_emplace(id, false);
    if (!is_new) return known->second;
    const image& owner = names_.catalog[id];
    if (owner.kind == image_kind::source && !owner.path.starts_with('['))
      return known->second = true;
    known->second = is_generated_code(owner) ? !generated_code{names_.catalog, owner}.empty()
                                             : symbols_->images().open_for_code(owner) != nullptr;
    if (const auto note = known->second ? doubt_about(owner) : absence_of(owner))
      loaded_.notes.try_emplace(names_.images.label(id), *note);
    return known->second;
  }

  std::optional<notice> doubt_about(const image& owner) {
    auto why = owner.in_kernel() ? symbols_->explain_missing_lines(owner) : std::nullopt;
    if (why)
      why->text += ", so " + symbols_->images().open_for_code(owner)->elf().path() + " is used";
    return why;
  }

  std::optional<notice> absence_of(const image& owner) {
    notice why = owner.kind == image_kind::file ? symbols_->explain_missing_file(owner)
                                                : symbols_->images().outcome(owner).problem;
    why.text = fmt::format("the code of {} is not annotated: {}", owner.label(),
                           why.text.empty() ? "no file holds it" : why.text);
    return why;
  }

  /// A runtime's frame that has no instruction gets a row for its line.
  void list_lines(const image& owner, const std::map<function_id, visited_frames>& functions) {
    for (const auto& [id, frames] : functions) {
      code_listing made{{id, names_}};
      std::map<std::uint32_t, text_id> lines;
      for (const auto* each : {&frames.running, &frames.calling})
        for (const frame_id place : *each)
          if (const code_location at = names_.frames.line(place);
              at.line != 0 && !generated_address(owner, names_.catalog[place].offset))
            lines.emplace(at.line, at.file);
      for (const auto& [line, file] : lines)
        made.instructions.push_back({.address = {line},
                                     .decoded = {1, fmt::format("line {}", line)},
                                     .source = {{"", names_[file], line}}});
      if (!lines.empty()) loaded_.listings.push_back(std::move(made));
      loaded_.built[id] = 0;
    }
  }

  template <ImageCode Code>
  void list(Code& code, const std::map<function_id, visited_frames>& functions,
            std::uint64_t built) {
    code_lister lister{code, decoder_, names_, {.lines = true, .loops = true}};
    for (const auto& [id, frames] : functions) {
      // The page has its own sums. The lister need only know which places have any.
      sampled_function visited;
      for (const frame_id each : frames.running) visited.frames[each].add(0, {1, 1, 1}, true);
      for (const frame_id each : frames.calling) visited.calls[each].add(0, {1, 1, 1}, true);
      lister.add(loaded_.listings, id, visited);
      loaded_.built[id] = built;
    }
  }

  naming& names_;
  const any_disassembler& decoder_;
  std::optional<file_symbols> own_symbols_;  // For a dataset whose names come from elsewhere.
  file_symbols* symbols_ = dynamic_cast<file_symbols*>(names_.table.files.get());
  std::map<image_id, bool> has_code_;
  loaded_code loaded_;
};

}  // namespace opcore::detail
