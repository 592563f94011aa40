#include <opcore/formats/detail/annotation_json_writer.hpp>
#include <opcore/oprofile/detail/annotate/assembly_writer.hpp>
#include <opcore/oprofile/detail/annotate/folder.hpp>
#include <opcore/oprofile/detail/annotate/source_writer.hpp>

#include "opannotate_options.hpp"

namespace opcore::tools {
namespace {

using detail::annotation;
using detail::annotation_layout;

void write_assembly(detail::text_sink& out, const annotation& made, const annotation_layout& layout,
                    const std::string& opening, detail::source_store* sources) {
  detail::annotation_assembly_writer writer{out, layout, sources};
  bool is_empty = true;
  for (const detail::listed_image& each : made.images) {
    if (each.listings.empty()) continue;
    is_empty = false;
    out.write(opening);
    writer.write(each);
  }
  if (is_empty) out.write(opening);
}

void write_folder(detail::text_sink& out, const annotation& made, annotation_layout layout,
                  const std::string& opening, const std::string& path) {
  layout.style.colours = {};
  const detail::annotation_source_writer writer{layout};
  const detail::annotation_folder folder{path};
  for (const detail::annotated_file& each : made.files) {
    if (writer.is_listed(each) && each.text->is_readable()) {
      folder.write(each.text->real_path, writer.whole_file(each, opening));
    } else {
      out.write(writer.sampled_lines(each));
    }
  }
}

void write_text(detail::text_sink& out, const annotation& made, const annotation_layout& layout,
                const std::string& opening, const annotate_options& options,
                detail::source_store& sources) {
  const detail::annotation_source_writer writer{layout};
  if (options.request.assembly) {
    write_assembly(out, made, layout, opening, options.request.source ? &sources : nullptr);
  } else if (!options.output_dir.empty()) {
    write_folder(out, made, layout, opening, options.output_dir);
  } else {
    out.write(opening);
    for (const detail::annotated_file& each : made.files) out.write(writer.section(each));
  }
  out.write(writer.summary(made.files));
}

}  // namespace

int opannotate(const arguments& given) {
  const annotate_options options{given};
  const auto symbols = std::make_shared<detail::file_symbols>(options.input.search);
  const auto loaded = options.input.load(
      {.lines = options.request.source || options.extras.value_or(true)}, false, symbols);
  detail::annotation_request request = options.request;
  // Scripts that read an old session expect the very text that OProfile gave them.
  request.extras = options.extras.value_or(options.as_json || ::isatty(STDOUT_FILENO) != 0 ||
                                           loaded->catalog().info.format != "OProfile");
  detail::resolver& names = loaded->names();
  const detail::classes columns = loaded->columns();
  detail::text_sink out;
  detail::source_store sources{options.sources, quoted_in(out)};
  detail::combined_disassembler decoder{options.syntax};
  const annotation made = detail::annotator{names, *symbols, decoder, sources, request}.run(
      {loaded->samples(), columns, names});
  std::vector<notice> warnings = loaded->warnings(false);
  warnings.insert(warnings.end(), made.warnings.begin(), made.warnings.end());
  if (!options.sources.included.empty() && made.files.empty())
    warnings.push_back(
        {"no sampled source file passes --include-file", "opreport --group-by file lists them."});

  if (options.as_json) {
    detail::annotation_json_writer{out, columns, names, made}.write(
        detail::json_head(loaded->catalog(), warnings));
  } else {
    const detail::annotation_style style{.extras = request.extras,
                                         .arrows = request.extras && ::isatty(STDOUT_FILENO) != 0,
                                         .colours = {request.extras && out.colours.is_on},
                                         .threshold = request.threshold};
    const std::string opening =
        detail::opening_comment(given, request.assembly, request.threshold, options.objdump_words,
                                detail::header_text(loaded->catalog().info, columns));
    write_text(out, made, {columns, names, made.total, style}, opening, options, sources);
  }
  out.finish();
  std::ranges::for_each(warnings, warn);
  return 0;
}

}  // namespace opcore::tools
