#include "html_export.hpp"

#include <opcore/formats/detail/html/writer.hpp>
#include <opcore/reports/detail/annotate/annotator.hpp>
#include <opcore_disasm/disassemblers.hpp>
#include <opcore_html/page.hpp>

namespace opcore::tools {
namespace {

/// The rest of the report is worth having even where nothing can be disassembled.
detail::annotation annotate_hottest(detail::loaded_profile& loaded, detail::file_symbols& symbols,
                                    detail::source_store& sources) try {
  const detail::classes columns{loaded.catalog(), loaded.samples()};
  detail::sampled_code sampled{loaded.samples(), columns, loaded.names()};
  detail::keep_hottest(sampled, columns, loaded.names());
  detail::combined_disassembler decoder;
  const detail::annotation_request request{.source = true, .assembly = true};
  return detail::annotator{loaded.names(), symbols, decoder, sources, request}.run(sampled);
} catch (const error& failure) {
  const notice why{std::string{"the report has no source or assembly: "} + failure.what(),
                   failure.remedy()};
  warn(why);
  return {{}, {}, {}, {why}};
}

}  // namespace

void export_html(const profile_input& input, const std::string& output) {
  if ((output.empty() || output == "-") && ::isatty(STDOUT_FILENO) != 0)
    throw error{"an HTML report is not for a terminal", "",
                "Add -o report.html, and open that file in a browser."};
  detail::text_sink out{output};
  const auto symbols = std::make_shared<detail::file_symbols>(input.search);
  const auto loaded = input.load(detail::html_writer::needs, true, symbols);
  detail::source_store sources{{{}, {}, input.search.root, {}, {}}, quoted_in(out)};
  const detail::annotation made = annotate_hottest(*loaded, *symbols, sources);
  detail::html_code code{made, [&](frame place) -> std::optional<elf_address> {
                           const image& owner = loaded->catalog()[place.image];
                           if (detail::is_generated_code(owner))
                             return detail::generated_address(owner, place.offset);
                           auto* file = symbols->images().open(owner);
                           return file != nullptr ? file->elf().to_address(place.offset)
                                                  : std::nullopt;
                         }};
  detail::html_writer writer{*loaded};
  detail::write_html_page(out, {html::text_before_data(), html::text_after_data()},
                          writer.write(code, sources, made.warnings));
  out.finish();
  tell_trust(*loaded, true);
}

}  // namespace opcore::tools
