#pragma once

#include <opcore/base/text.hpp>
#include <opcore/model/catalog.hpp>

// A command's arguments may hold secrets. Where a source stores the command as one text, these
// functions take from it only its first word, or what is also the path of an image.
namespace opcore::detail {

/// perf stores its own command, in which the program comes after any number of flags and values.
/// Empty if no word names a program that was sampled.
inline std::string program_run_by_perf(const catalog& catalog) {
  std::map<std::string_view, const image*> programs;
  for (std::size_t i = 0; i < catalog.task_count(); ++i) {
    const task& each = catalog[task_id(i)];
    const image& program = catalog[each.app];
    if (program.kind != image_kind::file) continue;
    programs.try_emplace(base_name(program.path), &program);
    programs.try_emplace(each.comm, &program);
  }
  std::string_view rest = catalog.info.command;
  take_word(rest);
  const std::string words = std::string{rest} + " ";
  std::pair<std::size_t, std::string> first{std::string::npos, ""};
  for (const auto& [name, program] : programs)
    for (const char before : {' ', '/'})
      if (const std::size_t at = words.find(before + std::string{name} + " ");
          !name.empty() && at < first.first)
        first = {at, program->path};
  return first.second;
}

/// The command's first word, or its first few if together they end the path of an image.
inline std::string leading_program(const catalog& catalog) {
  constexpr std::size_t longest_path = 4096;
  const std::string_view command = trim(catalog.info.command);
  std::string_view rest = command;
  std::string_view program = take_word(rest);
  const std::size_t start = std::min(command.find_first_not_of("./"), program.size());
  for (std::size_t i = 0; i < catalog.image_count(); ++i) {
    const std::string& path = catalog[image_id(i)].path;
    if (path.find(' ') == std::string::npos) continue;
    for (std::size_t end = program.size() + 1; end <= std::min(command.size(), longest_path); ++end)
      if ((end == command.size() || command[end] == ' ') &&
          path.ends_with(command.substr(start, end - start)))
        program = command.substr(0, end);
  }
  return std::string{program};
}

/// Leaves only the program in the command. Call it once the samples have been read.
inline void drop_arguments(catalog& catalog) {
  recording_info& info = catalog.info;
  // The format's name is not stored, so a converted perf.data is known by its command.
  std::string_view rest = info.command;
  const bool is_perf = base_name(take_word(rest)).starts_with("perf") &&
                       (info.format.starts_with("perf") || take_word(rest) == "record");
  if (info.program.empty() && is_perf) info.program = program_run_by_perf(catalog);
  if (info.program.empty()) info.program = leading_program(catalog);
  info.command = info.program;
}

}  // namespace opcore::detail
