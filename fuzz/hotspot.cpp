// What is read of a JVM: its code cache, methods and debug information, and the tables that
// describe them.
#include <opcore/runtimes/hotspot/runtime.hpp>
#include <opcore_disasm/instruction_effects.hpp>

#include "fake_process.hpp"

namespace opcore::fuzz::hotspot_target {
namespace {

using namespace detail;

constexpr std::uint64_t base = fake_process::start;
constexpr std::uint64_t tables = base + fake_process::fuzzed_size;

/// A JVM in which each field is a word. Those that start with `$` are static.
struct description {
  description() {
    constexpr std::string_view types =
        "Abstract_VM_Version $_vm_major_version;JVMFlag $numFlags $flags _name _addr;"
        "StubRoutines $_call_stub_return_address;AbstractInterpreter $_code;CodeCache $_heaps;"
        "StubQueue _stub_buffer _queue_end _buffer_limit;InterpreterCodelet _size _description;"
        "GrowableArrayBase _len;GrowableArray<int> _ _data;HeapBlock _;Method _ _constMethod;"
        "CodeHeap _memory _ _segmap _log2_segment_size;VirtualSpace _low _high_boundary;"
        "ConstMethod _constants _constMethod_size _flags _flags._flags _code_size _name_index;"
        "ConstantPool _pool_holder _length _source_file_name_index;Klass _name;"
        "InstanceKlass _ _constants;Symbol _length _body;PcDesc _pc_offset _scope_decode_offset;"
        "CodeBlob _name _size _frame_complete_offset _frame_size _code_begin _code_end "
        "_code_offset "
        "_data_offset _mutable_data _relocation_size _mutable_data_size;"
        "CompiledMethod _method _scopes_data_begin _deopt_handler_begin _deopt_mh_handler_begin;"
        "nmethod _compile_id _orig_pc_offset _entry_bci _osr_entry_point _verified_entry_point "
        "_scopes_pcs_offset _dependencies_offset _metadata_offset _method _immutable_data "
        "_immutable_data_size _scopes_data_offset _verified_entry_offset _deopt_handler_offset "
        "_deopt_mh_handler_offset";
    constexpr std::uint64_t structs = tables + 0x100;
    constexpr std::uint64_t sizes = tables + 0x1000;
    fixed.content.resize(fake_process::fuzzed_size + 0x2000);
    std::uint64_t variable = tables;
    for (const auto& [name, value] :
         std::map<std::string, std::uint64_t>{{"Structs", structs},
                                              {"StructEntryArrayStride", 32},
                                              {"StructEntryTypeNameOffset", 0},
                                              {"StructEntryFieldNameOffset", 8},
                                              {"StructEntryIsStaticOffset", 16},
                                              {"StructEntryOffsetOffset", 24},
                                              {"StructEntryAddressOffset", 24},
                                              {"Types", sizes},
                                              {"TypeEntryArrayStride", 16},
                                              {"TypeEntryTypeNameOffset", 0},
                                              {"TypeEntrySizeOffset", 8}}) {
      file.variables[name] = {variable += 8};
      fixed.set(variable, value);
    }
    std::uint64_t entry = structs;
    std::uint64_t size_entry = sizes;
    std::uint64_t next_static = base;
    std::uint64_t offset = 0;
    for (std::string_view fields : split(types, ';')) {
      const std::string type{take_word(fields)};
      if (type != "CompiledMethod" && type != "nmethod") offset = 0;
      for (std::string_view field : split(trim(fields), ' ')) {
        const bool is_static = field.starts_with('$');
        field.remove_prefix(is_static ? 1 : 0);
        std::uint64_t& next = is_static ? next_static : offset;
        fixed.set<std::array<std::uint64_t, 4>>(
            entry, {text(type), text(field), is_static ? 1U : 0U, next});
        at[type + "::" + std::string{field}] = next;
        next += 8;
        entry += 32;
      }
      fixed.set<std::array<std::uint64_t, 2>>(size_entry, {text(type), at[type] = offset});
      size_entry += 16;
    }
    fixed.content.resize(fixed.content.size() / 4096 * 4096 + 4096);
  }

  std::uint64_t text(bytes content) {
    const std::uint64_t address = base + fixed.content.size();
    fixed.content.append(content) += '\0';
    return address;
  }

  hotspot::build file;
  fake_process fixed;
  std::map<std::string, std::uint64_t> at;
};

const description& described() {
  static const description one;
  return one;
}

constexpr std::uint64_t heap = base + 0x800;
constexpr std::uint64_t blob = heap + 8;
constexpr std::uint64_t code = base + 0xa00;
constexpr std::uint64_t codelet = base + 0xe00;
constexpr std::uint64_t stack = base + 0xf00;

/// Unwinds from a few places, and gives the names that were found.
std::string unwind(const fake_process& process, const hotspot::build& file) {
  hotspot::runtime runtime{file, 0, process.reader(), [] { return false; }};
  catalog names;
  source_frames sources{names};
  runtime_context context{names, sources, decode_effect,
                          [](frame) -> const symbol* { return nullptr; }};
  const stack_memory memory{{stack, bytes{process.content}.substr(stack - base, 0x100)}};
  const user_state sampled{.time = 1};
  std::string found;
  for (const std::uint64_t pc : {code + 1, code + 5, code + 10, code + 17, codelet + 20}) {
    register_set registers;
    for (std::size_t i = 0; i < cfi_columns; ++i) registers.set(i, stack + 0x60);
    registers.set(host_machine::stack_pointer, stack);
    registers.set(host_machine::program_counter, pc);
    native_stack walked{sampled};
    for (std::size_t depth = 0; depth < 8; ++depth) {
      walked.frames.emplace_back();
      walked.registers.push_back(registers);
      const auto step = runtime.step({depth, image_id::unknown, depth == 0, registers, memory,
                                      [] { return std::optional<caller_state>{}; }},
                                     sampled, context);
      if (!step || step->end) break;
      registers = step->caller.registers;
    }
    runtime.translate(walked, context);
    expect(walked.frames.size() == walked.registers.size(), "each frame has its registers");
    for (const frame each : walked.frames)
      if (const symbol* function = names[each.image].symbol_at(each.offset))
        found += function->name + ";";
  }
  return found;
}

fake_process with_tables(bytes fuzzed) {
  return fake_process{fuzzed, bytes{described().fixed.content}.substr(fake_process::fuzzed_size)};
}

void run_memory(bytes input) { unwind(with_tables(input), described().file); }

/// With `has_cycle`, a scope has no method and is its own caller, as may be in memory that was
/// freed.
std::string one_method(std::uint64_t version, bool has_cycle = false) {
  constexpr std::uint64_t list = base + 0x80;
  constexpr std::uint64_t space = base + 0xc0;
  constexpr std::uint64_t map = base + 0x100;
  constexpr std::uint64_t queue = base + 0x140;
  constexpr std::uint64_t method = base + 0x180;
  constexpr std::uint64_t constant = base + 0x200;
  constexpr std::uint64_t pool = base + 0x280;
  constexpr std::uint64_t holder = base + 0x300;
  constexpr std::uint64_t name = base + 0x340;
  constexpr std::uint64_t kind = base + 0x380;
  constexpr std::uint64_t metadata = base + 0xb00;
  constexpr std::uint64_t scopes = metadata + 8;
  constexpr std::uint64_t points = scopes + 16;
  constexpr std::uint64_t end = points + 32;
  fake_process made;
  const auto fill = [&](std::uint64_t object,
                        std::initializer_list<std::pair<const char*, std::uint64_t>> fields) {
    for (const auto& [field, value] : fields) made.set(object + described().at.at(field), value);
  };
  fill(0, {{"Abstract_VM_Version::_vm_major_version", version},
           {"CodeCache::_heaps", list},
           {"StubRoutines::_call_stub_return_address", code + 0x80},
           {"AbstractInterpreter::_code", queue}});
  made.set<std::array<std::uint64_t, 3>>(list, {1, list + 16, space});
  made.set<std::array<std::uint64_t, 4>>(space, {heap, stack, map, 8});
  made.set_text(map + 1, "\1\2\3\4\5\6");
  made.set<std::array<std::uint64_t, 3>>(queue, {codelet, 64, 128});
  made.set<std::array<std::uint64_t, 2>>(codelet, {64, kind});
  made.set(method + 8, constant);
  fill(constant, {{"ConstMethod::_constants", pool},
                  {"ConstMethod::_constMethod_size", 8},
                  {"ConstMethod::_flags", 1},
                  {"ConstMethod::_flags._flags", 1},
                  {"ConstMethod::_code_size", 4},
                  {"ConstMethod::_name_index", 1}});
  made.set_text(constant + described().at.at("ConstMethod") + 4, "\x03\x09\xff\x03\x03");
  made.set<std::array<std::uint64_t, 5>>(pool, {holder, 2, 1, 0, name});
  made.set<std::array<std::uint64_t, 2>>(holder, {name, pool});
  made.set(name, 1);
  made.set_text(name + 8, "m");
  made.set_text(kind, "nmethod");
  fill(blob, {{"CodeBlob::_name", kind},
              {"CodeBlob::_frame_size", 4},
              {"CodeBlob::_code_begin", code},
              {"CodeBlob::_code_end", code + 32},
              {"CodeBlob::_code_offset", code - blob},
              {"CodeBlob::_data_offset", code + 32 - blob},
              {"CodeBlob::_mutable_data", metadata},
              {"CodeBlob::_mutable_data_size", 8},
              {"CompiledMethod::_method", method},
              {"nmethod::_method", method},
              {"CompiledMethod::_scopes_data_begin", scopes},
              {"nmethod::_entry_bci", ~std::uint64_t{0}},
              {"nmethod::_verified_entry_point", code},
              {"nmethod::_scopes_pcs_offset", points - blob},
              {"nmethod::_dependencies_offset", end - blob},
              {"nmethod::_metadata_offset", metadata - blob},
              {"nmethod::_immutable_data", blob},
              {"nmethod::_scopes_data_offset", end - blob},
              {"nmethod::_immutable_data_size", end + 16 - blob}});
  // push %rbp; sub $16,%rsp; call; test %eax,(%rax); jne; add $16,%rsp; pop %rbp; ret
  made.set_text(code, "\x55\x48\x83\xec\x10\xe8\1\1\1\1\x85\x02\x75\xf7\x48\x83\xc4\x10\x5d\xc3");
  made.set(metadata, method);
  made.set_text(scopes + 1, version >= 20 ? bytes{"\1\2\2\2\2\3"} : bytes{"\0\1\1\1\1\2", 6});
  if (has_cycle) made.set_text(scopes + 1, "\1\x7f");
  made.set_text(end + 1, "\1\2\2\2\2\3");
  made.set<std::array<std::uint64_t, 4>>(points, {10, 1, 14, 4});
  made.set(stack + 24, code + 10);
  made.set(stack + 0x60 - 8 * hotspot::interpreter::method_slot, method);
  made.set(stack + 0x60 - 8 * hotspot::interpreter::bytecode_slot,
           constant + described().at.at("ConstMethod"));
  expect(unwind(with_tables(made.content), described().file).starts_with("m.m;"),
         "the seed has a method");
  return made.content;
}

/// A sample may come while a JVM is still generating its interpreter.
void check_growing_interpreter() {
  constexpr std::uint64_t second = codelet + 64;
  fake_process process = with_tables(one_method(21));
  process_memory memory{process.reader()};
  const hotspot::vm_structs vm{memory, described().file, 0};
  hotspot::interpreter known{memory, vm};
  expect(known.contains(codelet) && !known.contains(second), "only the first piece is there");
  process.set(memory.word(vm["AbstractInterpreter::_code"]) + vm["StubQueue::_queue_end"], 128);
  process.set<std::array<std::uint64_t, 2>>(second, {64, memory.word(codelet + 8)});
  memory.forget();
  expect(known.contains(second), "a piece that is generated later belongs to the interpreter");
}

strings memory_seeds() {
  check_growing_interpreter();
  return {one_method(17), one_method(21), one_method(25), one_method(17, true)};
}

/// The input replaces the start of the tables.
void run_tables(bytes input) {
  static const std::string valid = one_method(21);
  fake_process process = with_tables(valid);
  process.set_text(tables, input.substr(0, fake_process::fuzzed_size));
  unwind(process, described().file);
}

strings tables_seeds() {
  return {described().fixed.content.substr(tables - base, fake_process::fuzzed_size)};
}

const target registered_memory{"hotspot_memory", run_memory, memory_seeds};
const target registered_tables{"hotspot_tables", run_tables, tables_seeds};

}  // namespace
}  // namespace opcore::fuzz::hotspot_target
