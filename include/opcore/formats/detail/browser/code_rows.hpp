#pragma once

#include <opcore/formats/browser_options.hpp>
#include <opcore/formats/detail/browser/snapshots.hpp>
#include <opcore/formats/detail/code_text.hpp>
#include <opcore/formats/detail/text/fitting.hpp>
#include <opcore/reports/detail/annotate/source_store.hpp>

// Lays out one function's annotation as rows of source and of assembly.
namespace opcore::detail::browser {

inline std::string without_tabs(std::string text) {
  constexpr std::size_t stop = 8;
  for (std::size_t at = 0; (at = text.find('\t', at)) != std::string::npos;)
    text.replace(at, 1, stop - text_width(std::string_view{text}.substr(0, at)) % stop, ' ');
  return text;
}

/// The whole file that the function is in. A line has the cost of the code that was inlined there.
inline code_listing_rows source_rows(const annotation& made, const function_view& function) {
  const source_text* home = function.file().empty() ? nullptr : &made.texts->open(function.file());
  auto file = std::ranges::find(made.files, home, &annotated_file::text);
  if (file == made.files.end()) file = made.files.begin();
  if (file == made.files.end() || !file->text->is_readable()) return {};
  code_listing_rows listed{printable(file->text->path), {}};
  for (const std::string& line : file->text->lines)
    listed.rows.push_back(
        {std::to_string(listed.rows.size() + 1), without_tabs(printable_source(line))});
  for (const auto& [number, line] : file->lines) {
    if (number == 0 || number > listed.rows.size()) continue;
    code_row& row = listed.rows[number - 1];
    (row.self = line.own[0]) += line.inlined[0];
    row.calls = line.calls[0];
  }
  return listed;
}

/// Each run of instructions follows its line in the function that holds it.
inline code_listing_rows assembly_rows(const annotation& made) {
  code_listing_rows listed;
  const auto demangle = naming_of(made.source).table.demangle;
  for (const listed_image& image : made.images) {
    listed.title = printable(image.path);
    for (const code_listing& code : image.listings) {
      source_step latest;
      if (!listed.rows.empty()) listed.rows.emplace_back();
      for (listed_instruction each : code.instructions) {
        if (!each.source.empty() && each.source.back().line != 0 && each.source.back() != latest) {
          latest = each.source.back();
          const std::string text =
              fmt::format("{}:{}  {}", base_name(latest.file), latest.line,
                          trim(made.texts->open(latest.file).line(latest.line)));
          listed.rows.push_back(
              {.text = without_tabs(printable_source(text)), .look = ink::source});
        }
        if (!each.symbol.empty()) each.symbol = name_parts{demangle(each.symbol)}.stem();
        listed.rows.push_back({fmt::format("{:x}", each.address.value),
                               "  " + without_tabs(instruction_text(each)), each.amount[0],
                               each.calls[0]});
      }
    }
  }
  return listed;
}

/// `data` has one event.
inline code_snapshot code_of(const dataset& data, const function_view& function,
                             const browser_options& options) {
  code_snapshot made;
  const annotate_options request{
      .extras = false, .calls = true, .only = function, .sources = options.sources};
  const auto fill = [&](const annotation& found) {
    made.source = source_rows(found, function);
    made.assembly = assembly_rows(found);
    made.warnings.insert(made.warnings.end(), found.warnings.begin(), found.warnings.end());
  };
  try {
    fill(annotate(data, options.decoder, request));
  } catch (const error& failure) {
    // Source needs no disassembler.
    made.warnings.push_back({failure.what(), failure.remedy()});
    fill(annotate(data, {}, request));
  }
  return made;
}

}  // namespace opcore::detail::browser
