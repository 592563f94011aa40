#pragma once

#include <opcore/oprofile/annotation.hpp>
#include <opcore/oprofile/detail/annotate/assembly_writer.hpp>
#include <opcore/oprofile/detail/annotate/folder.hpp>
#include <opcore/oprofile/detail/annotate/json_writer.hpp>
#include <opcore/oprofile/detail/annotate/source_writer.hpp>

namespace opcore::detail {

inline void write_assembly(text_sink& out, const annotation& made, const annotation_layout& layout,
                           const std::string& opening, source_store* sources) {
  annotation_assembly_writer writer{out, layout, sources};
  bool is_empty = true;
  for (const listed_image& each : made.images) {
    if (each.listings.empty()) continue;
    is_empty = false;
    out.write(opening);
    writer.write(each);
  }
  if (is_empty) out.write(opening);
}

inline void write_folder(text_sink& out, const annotation& made, annotation_layout layout,
                         const std::string& opening, const std::string& path) {
  layout.style.colours = {};
  layout.style.is_on_terminal = false;
  layout.style.short_names = layout.names.shortens(false);
  const annotation_source_writer writer{layout, made};
  const annotation_folder folder{path};
  for (const annotated_file& each : made.files) {
    if (writer.is_listed(each) && each.text->is_readable()) {
      folder.write(each.text->real_path, writer.whole_file(each, opening));
    } else {
      out.write(writer.sampled_lines(each));
    }
  }
}

inline void write_annotated_text(text_sink& out, const annotation& made,
                                 const annotate_options& request,
                                 const opcore::oprofile::annotation_output& form) {
  const annotation_layout layout{
      made,
      {.extras = request.extras,
       .is_on_terminal = request.extras && out.is_terminal,
       .short_names = naming_of(made.source).shortens(request.extras && out.is_terminal),
       .colours = {request.extras && out.colours.is_on},
       .threshold = request.threshold}};
  const std::string opening =
      opening_comment(form.command, request.assembly, request.threshold, form.objdump_words,
                      header_text(made.source.catalog().info, made.columns));
  const annotation_source_writer writer{layout, made};
  if (request.assembly) {
    write_assembly(out, made, layout, opening, request.source ? made.texts.get() : nullptr);
  } else if (!form.folder.empty()) {
    write_folder(out, made, layout, opening, form.folder);
  } else {
    out.write(opening);
    for (const annotated_file& each : made.files) out.write(writer.section(each));
  }
  out.write(writer.summary(made.files));
}

}  // namespace opcore::detail

OPCORE_API std::vector<opcore::notice> opcore::oprofile::write_annotation(
    const output& out, const annotation& made, const annotate_options& request,
    const annotation_output& form) {
  made.texts->on_read([out](const std::string& source) { sink_of(out).quote(source); });
  std::vector<notice> warnings = detail::warnings_of(made.source, false);
  // A function may have been chosen for its calls alone.
  if (!made.files.empty())
    std::erase_if(warnings,
                  [](const notice& each) { return each.text.ends_with("passes the filters"); });
  warnings.insert(warnings.end(), made.warnings.begin(), made.warnings.end());
  if (form.as_json) {
    detail::annotation_json_writer{sink_of(out), made}.write(warnings);
  } else {
    write_annotated_text(sink_of(out), made, request, form);
  }
  sink_of(out).finish();
  return warnings;
}
