// An OProfile session: its abi file, the names of its sample files, and their content.
#include <filesystem>
#include <fstream>
#include <opcore/sources/oprofile/file_name.hpp>
#include <opcore/sources/oprofile/sample_file.hpp>

#include "target.hpp"

namespace opcore::fuzz::oprofile_target {
namespace {

namespace fs = std::filesystem;
using namespace detail::oprofile;

class scratch_folder {
 public:
  scratch_folder() { expect(::mkdtemp(path.data()) != nullptr, "there is a temporary folder"); }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  /// A name that would lead out of the folder, or that no file can have, is left out.
  void put(const std::string& name, bytes content) const {
    if (name.find("..") != std::string::npos || name.find('\0') != std::string::npos) return;
    std::error_code ignored;
    fs::create_directories(detail::directory_of(path + "/" + name), ignored);
    std::ofstream{path + "/" + name, std::ios::binary} << content;
  }

  std::string path = (fs::temp_directory_path() / "opcore-fuzz-XXXXXX").string();
};

/// The abi file, then names and contents. All are counted.
void run(bytes input) {
  constexpr int most_files = 4;
  constexpr std::size_t longest_name = 300;
  byte_cursor in{input};
  const scratch_folder session;
  session.put("abi", in.counted());
  for (int i = 0; i < most_files && !in.at_end(); ++i) {
    const std::string name{in.counted().substr(0, longest_name)};
    session.put("samples/current/" + name, in.counted());
  }
  report_on_path(session.path);
}

strings seeds() {
  const std::string flat = sample_file{.cpu_mhz = 1000, .counts = {{16, 2}, {32, 1}}}.encode();
  const std::string arcs = sample_file{.counts = {{std::uint64_t{17} << 32U | 32U, 1}}}.encode();
  const auto session = [&](const std::string& name, const std::string& content) {
    return byte_writer{}
        .counted("sizeof_struct_opd_header 72\nlittle_endian 1\nsizeof_odb_node_t 16\n")
        .counted(name)
        .counted(content)
        .counted("{root}/p/{dep}/{root}/p/CYCLES.100.0.all.all.all")
        .counted(flat)
        .data();
  };
  return {session("{root}/p/{dep}/{root}/p/{cg}/{root}/l/CYCLES.100.0.all.all.all", arcs),
          session("{root}/p/{dep}/{anon:anon}/7.0x1000.0x2000/CYCLES.100.0.all.all.all", flat),
          session("{kern}/m/{dep}/{kern}/m/MISSES.5.1.all.all.all", flat),
          session("stats/lost_samples", "3\n")};
}

/// Far quicker than a session on disk, so it goes deeper.
void run_names(bytes input) {
  const auto name = file_name::parse(std::string{input});
  expect(!name || name->relative_path == input, "a name keeps its path");
}

strings name_seeds() {
  return {"{root}/p/{dep}/{anon:[vdso]}/7.0x1000.0x2000/{cg}/{kern}/m/CYCLES.100.0.7.8.1"};
}

const target registered{"oprofile", run, seeds};
const target registered_names{"oprofile_names", run_names, name_seeds};

}  // namespace
}  // namespace opcore::fuzz::oprofile_target
