#pragma once

#include <functional>
#include <opcore/object/elf/cfi_table.hpp>
#include <opcore/object/elf/go_table.hpp>
#include <opcore/object/elf/plt_stubs.hpp>
#include <opcore/object/file_search.hpp>

namespace opcore::detail {

/// A value that is made the first time it is asked for. It may turn out to be null.
template <class T>
class lazy {
 public:
  template <class Make>
  T* get(Make make) {
    if (!std::exchange(made_, true)) value_ = make();
    return value_.get();
  }

 private:
  std::unique_ptr<T> value_;
  bool made_ = false;
};

/// An image's file, with its debug file and its tables. Each part is read when it is first needed.
class binary {
 public:
  binary(std::unique_ptr<elf_file> opened, std::string recorded_path,
         std::shared_ptr<file_search> search, std::string process_root = {})
      : elf_{std::move(opened)},
        recorded_path_{std::move(recorded_path)},
        process_root_{std::move(process_root)},
        search_{std::move(search)} {}

  elf_file& elf() { return *elf_; }
  [[nodiscard]] const std::string& recorded_path() const { return recorded_path_; }
  file_search& search() { return *search_; }

  /// Keeps the tables that have been read. The debug file is found again when it is needed.
  void close_files() {
    elf_->close();
    debug_file_ = {};
  }

  /// For the kernel and modules, whose debug files have places and preparations of their own.
  using debug_finder = std::function<std::unique_ptr<elf_file>(const elf_file&)>;
  void find_debug_file_with(debug_finder finder) { debug_finder_ = std::move(finder); }

  /// The separate debug file; null if there is none or the image has its own debug information.
  elf_file* debug_file() {
    return debug_file_.get([&]() -> std::unique_ptr<elf_file> {
      if (elf_->find_debug_section("info") != nullptr) return nullptr;
      if (debug_finder_) return debug_finder_(*elf_);
      return search_->find_debug_file(*elf_, recorded_path_, process_root_);
    });
  }

  /// Whichever file has the DWARF; null if neither does.
  elf_file* dwarf_file() {
    elf_file* found = debug_file() != nullptr ? debug_file() : elf_.get();
    return found->find_debug_section("info") != nullptr ? found : nullptr;
  }

  const elf_symbols& symbols() {
    return *symbols_.get([&] {
      auto all = std::make_unique<elf_symbols>();
      all->add(*elf_);
      if (debug_file() != nullptr) all->add(*debug_file());
      if (const auto small = mini_debug_info()) all->add(*small);
      all->finish();
      return all;
    });
  }

  const plt_stubs& stubs() {
    return *stubs_.get([&] { return std::make_unique<plt_stubs>(*elf_, symbols()); });
  }

  const cfi_table& eh_frame() {
    return *eh_frame_.get([&] {
      const address_range place = find_eh_frame();
      return std::make_unique<cfi_table>(elf_->read(place.start, place.end - place.start),
                                         place.start, cfi_table::flavour::eh_frame,
                                         elf_->is_64_bit());
    });
  }

  const cfi_table& debug_frame() {
    return *debug_frame_.get([&] {
      std::string content = elf_->read(elf_->find_debug_section("frame"));
      if (content.empty() && debug_file() != nullptr)
        content = debug_file()->read(debug_file()->find_debug_section("frame"));
      return std::make_unique<cfi_table>(std::move(content), elf_address{},
                                         cfi_table::flavour::debug_frame, elf_->is_64_bit());
    });
  }

  /// Null unless Go built the image.
  const go_table* go() {
    return go_.get([&]() -> std::unique_ptr<go_table> {
      const elf_file::section* table = go_section();
      if (table == nullptr) return nullptr;
      try {
        return std::make_unique<go_table>(elf_->read(table), go_text_start());
      } catch (const malformed&) {
        return nullptr;
      }
    });
  }

  /// Where the data of Go's functions is, in an image that has a `go()` table; 0 if it is not
  /// known.
  elf_address go_function_data() {
    return *go_function_data_.get([&] {
      // Before Go 1.26 the module's descriptor is among other data. It starts with the table's
      // address.
      const std::string data = elf_->read(elf_->find_section(".go.module")) +
                               elf_->read(elf_->find_section(".noptrdata"));
      const std::size_t field = 8 * go()->function_data_field();
      for (std::size_t at = 0; elf_->is_64_bit() && at + field + 8 <= data.size(); at += 8)
        if (load<std::uint64_t>(&data[at]) == go_section()->start().value)
          return std::make_unique<elf_address>(elf_address{load<std::uint64_t>(&data[at + field])});
      return std::make_unique<elf_address>();
    });
  }

 private:
  const elf_file::section* go_section() {
    const elf_file::section* table = elf_->find_section(".gopclntab");
    return table != nullptr ? table : elf_->find_section(".data.rel.ro.gopclntab");
  }

  /// Fedora and others keep local symbols in an xz-compressed ELF file inside the image.
  std::unique_ptr<elf_file> mini_debug_info() try {
    const std::string packed = elf_->read(elf_->find_section(".gnu_debugdata"));
    return packed.empty() ? nullptr : elf_file::in_memory(decompress_xz(packed));
  } catch (const malformed&) {
    return nullptr;
  }

  /// Without section headers, `.eh_frame_hdr` points to it and its segment's end bounds it.
  address_range find_eh_frame() {
    if (const auto* section = elf_->find_section(".eh_frame"))
      return {section->start(), section->end()};
    for (const GElf_Phdr& index : elf_->segments()) {
      if (index.p_type != PT_GNU_EH_FRAME) continue;
      const std::string header = elf_->read(elf_address{index.p_vaddr}, 8);
      if (header.size() < 8 || header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4)) continue;
      const elf_address start{index.p_vaddr + 4 +
                              static_cast<std::uint64_t>(load<std::int32_t>(&header[4]))};
      for (const GElf_Phdr& each : elf_->segments())
        if (each.p_type == PT_LOAD && start.value - each.p_vaddr < each.p_filesz)
          return {start, elf_address{each.p_vaddr + each.p_filesz}};
    }
    return {};
  }

  /// Since Go 1.26 only the module's descriptor says where Go's code starts. With cgo, C code
  /// comes before it in `.text`.
  elf_address go_text_start() {
    constexpr std::size_t text_field = 22;
    const std::string module = elf_->read(elf_->find_section(".go.module"));
    if (elf_->is_64_bit() && module.size() / 8 > text_field) {
      const elf_address stated{load<std::uint64_t>(&module[8 * text_field])};
      if (elf_->code_section_at(stated) != nullptr) return stated;
    }
    for (const elf_symbols::entry& each : symbols().entries())
      if (std::string_view{each.name} == "runtime.text") return each.start;
    const elf_file::section* text = elf_->find_section(".text");
    return text != nullptr ? text->start() : elf_address{};
  }

  std::unique_ptr<elf_file> elf_;
  std::string recorded_path_;
  std::string process_root_;
  std::shared_ptr<file_search> search_;
  debug_finder debug_finder_;
  lazy<elf_file> debug_file_;
  lazy<elf_symbols> symbols_;
  lazy<plt_stubs> stubs_;
  lazy<cfi_table> eh_frame_;
  lazy<cfi_table> debug_frame_;
  lazy<go_table> go_;
  lazy<elf_address> go_function_data_;
};

}  // namespace opcore::detail
