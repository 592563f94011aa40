#include <capstone.h>
#include <dlfcn.h>

#include <map>
#include <opcore/base/error.hpp>

#include "disassembly_text.hpp"

namespace opcore::detail {
namespace {

/// Capstone's tables take the loader milliseconds to relocate. Linking it would add them to the
/// start of every tool, as all are one program.
class capstone_library {
  static void* load() {
    const std::string name = "libcapstone.so." + std::to_string(CS_API_MAJOR);
    for (const std::string& path : {name, std::string{OPCORE_CAPSTONE_FOLDER} + "/" + name})
      if (void* loaded = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return loaded;
    throw error{"cannot load the disassembler", name,
                "Install Capstone " + std::to_string(CS_API_MAJOR) + "."};
  }

  template <class Function>
  Function* find(const char* name) const {
    void* found = ::dlsym(handle_, name);
    if (found == nullptr) throw error{"Capstone lacks this function", name, "Reinstall Capstone."};
    return reinterpret_cast<Function*>(found);
  }

  void* handle_ = load();

 public:
  static const capstone_library& get() {
    static const capstone_library loaded;
    return loaded;
  }

  decltype(&cs_open) open = find<decltype(cs_open)>("cs_open");
  decltype(&cs_close) close = find<decltype(cs_close)>("cs_close");
  decltype(&cs_option) option = find<decltype(cs_option)>("cs_option");
  decltype(&cs_disasm_iter) next = find<decltype(cs_disasm_iter)>("cs_disasm_iter");
  decltype(&cs_insn_name) name = find<decltype(cs_insn_name)>("cs_insn_name");
};

std::pair<cs_arch, cs_mode> mode_of(instruction_set set) {
  switch (set) {
    case instruction_set::x86_64: return {CS_ARCH_X86, CS_MODE_64};
    case instruction_set::x86: return {CS_ARCH_X86, CS_MODE_32};
    case instruction_set::aarch64: return {CS_ARCH_ARM64, CS_MODE_ARM};
    case instruction_set::arm: return {CS_ARCH_ARM, CS_MODE_ARM};
    default: return {CS_ARCH_ARM, CS_MODE_THUMB};
  }
}

/// One instruction set's handle. It remembers the conditions that Thumb's `it` sets.
class engine {
 public:
  engine(instruction_set set, x86_syntax syntax) : set_{set}, syntax_{syntax} {
    const auto [machine, mode] = mode_of(set);
    if (library_.open(machine, mode, &handle_) != CS_ERR_OK)
      throw error{"this build of Capstone lacks the profile's instruction set", "",
                  "Install one with x86, Arm and AArch64."};
    if (!is_x86(set)) return;
    library_.option(handle_, CS_OPT_SYNTAX,
                    syntax == x86_syntax::att ? CS_OPT_SYNTAX_ATT : CS_OPT_SYNTAX_INTEL);
    library_.option(handle_, CS_OPT_UNSIGNED, CS_OPT_ON);
  }
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine() { library_.close(&handle_); }

  [[nodiscard]] std::optional<instruction> decode(std::string_view code, elf_address at) const {
    const auto* data = reinterpret_cast<const std::uint8_t*>(code.data());
    std::size_t size = code.size();
    std::uint64_t address = at.value;
    cs_insn found{};
    if (!library_.next(handle_, &data, &size, &address, &found)) return std::nullopt;
    if (!is_x86(set_)) return arm_instruction(set_, found.mnemonic, found.op_str, found.size);
    const char* bare_name = library_.name(handle_, found.id);
    return x86_instruction(std::string{found.mnemonic} + " " + found.op_str,
                           bare_name != nullptr ? bare_name : "", syntax_, found.size, at);
  }

 private:
  const capstone_library& library_ = capstone_library::get();
  instruction_set set_;
  x86_syntax syntax_;
  csh handle_ = 0;
};

}  // namespace

struct capstone_disassembler::engines {
  std::map<instruction_set, engine> by_set;
};

capstone_disassembler::capstone_disassembler(x86_syntax syntax)
    : syntax_{syntax}, engines_{std::make_unique<engines>()} {}

capstone_disassembler::~capstone_disassembler() = default;

int capstone_disassembler::major_version() { return CS_API_MAJOR; }

std::optional<instruction> capstone_disassembler::decode(instruction_set set, std::string_view code,
                                                         elf_address at) {
  return engines_->by_set.try_emplace(set, set, syntax_).first->second.decode(code, at);
}

}  // namespace opcore::detail
