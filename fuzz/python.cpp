// What is read of a CPython process: its memory, its own table of offsets, and its source files.
#include <opcore/runtimes/python/runtime.hpp>

#include "fake_process.hpp"

namespace opcore::fuzz::python_target {
namespace {

using namespace detail;

constexpr std::uint64_t base = fake_process::start;

/// The first byte is the version. The sample's stack is the same memory.
void run_memory(bytes input) {
  const fake_process process{input};
  const python::interpreter loaded{
      python::fixed_layout(9 + byte_cursor{input}.u8() % 4), base, 0x100, 0x200, 0x100, 0x300};
  python::stack_reader reader{loaded, process.reader()};
  std::optional<python::python_stack> read;
  python::runtime runtime{
      loaded,
      {[&](const user_state&) { return read; }, [](const user_state&) { return false; },
       [&](const user_state&, const std::string&) { return std::string{input}; }}};
  catalog names;
  source_frames sources{names};
  runtime_context context{names, sources, nullptr, [](frame) -> const symbol* { return nullptr; }};
  for (std::uint64_t time = 1; time <= 4; ++time) {
    read = time < 4 ? std::optional{reader.read({1, true, base}, time)} : std::nullopt;
    const user_state sampled{.time = time, .stack = process.content};
    native_stack stack{sampled};
    for (const auto& [pc, sp] : {std::pair{0x280U, 0U}, {0x180U, 0x100U}, {0x280U, 0xf00U}}) {
      stack.frames.push_back({image_id::unknown, {pc}});
      stack.registers.emplace_back().set(host_machine::program_counter, pc);
      stack.registers.back().set(host_machine::stack_pointer, base + sp);
    }
    runtime.translate(stack, context);
    expect(!stack.frames.empty() && stack.frames.size() == stack.registers.size(),
           "each frame has its registers");
  }
}

std::string one_frame(int minor) {
  const python::layout at = python::fixed_layout(minor);
  enum : std::uint64_t {
    interpreter = base + 0x80,
    state = base + 0x100,
    c_frame = base + 0x200,
    root = base + 0x240,
    running = base + 0x300,
    shim = base + 0x380,
    code = base + 0x400,
    type = base + 0x600,
    text = base + 0x700,
    table = base + 0x800
  };
  fake_process made;
  made.set<char>(base, static_cast<char>(minor - 9));
  made.set(base + at.first_interpreter, interpreter);
  made.set(interpreter + at.first_thread, state);
  made.set(state + at.thread_id, 7);
  made.set(state + at.thread_frame, minor >= 11 ? c_frame : running);
  made.set(c_frame + (minor == 11 ? 8 : 0), running);
  made.set(c_frame + 16, root);
  made.set(running + at.frame_code, code);
  made.set(running + at.frame_position, minor >= 11 ? code + at.code_bytecode + 2 : 1);
  if (minor == 11) made.set<char>(running + at.frame_entry_mark, 1);
  if (minor == 12) made.set(running + at.previous_frame, shim);
  made.set<char>(shim + at.frame_entry_mark, 3);
  made.set(code + at.object_type, type);
  made.set(code + at.object_size, 8);
  made.set(type + at.type_name, type + 0x40);
  made.set_text(type + 0x40, "code");
  for (const std::uint64_t each : {at.code_name, at.code_file}) made.set(code + each, text);
  made.set(code + at.code_lines, table);
  if (minor <= 10) made.set(code + at.code_bytecode, table);
  made.set(text + at.object_size, 4);
  made.set(text + at.text_state, 0b110'0100);
  made.set_text(text + at.ascii_content, "leaf");
  made.set(table + at.object_size, 4);
  made.set_text(table + at.bytes_content, minor >= 11 ? "\xe8\x02\xe9\x04" : "\x02\x01\x04\x01");
  const python::interpreter loaded{at, base};
  expect(python::stack_reader{loaded, made.reader()}
                 .read({1, true, base}, 1)
                 .frames.at(0)
                 .running->function.name == "leaf",
         "the seed has a frame");
  return made.content;
}

strings memory_seeds() { return {one_frame(9), one_frame(10), one_frame(11), one_frame(12)}; }

void run_offsets(bytes input) {
  for (const int minor : {13, 14, 15})
    if (const auto found = python::described_layout(minor, input)) {
      const fake_process process{input};
      python::stack_reader{{*found, base}, process.reader()}.read({1, true, base}, 1);
    }
}

strings offsets_seeds() {
  fake_process made;
  made.set_text(base, "xdebugpy");
  for (const auto& [word, value] :
       {std::pair{5U, 2048U}, {43U, 200U}, {44U, 16U}, {47U, 24U}, {65U, 16U}, {69U, 16U}})
    made.set(base + 8 * std::uint64_t{word}, value);
  expect(python::described_layout(13, made.content).has_value(), "the seed is a table");
  return {made.content};
}

void run_source(bytes input) {
  const python::qualified_names names{input};
  for (std::uint32_t line = 0; line < 20; ++line)
    for (const std::string name : {"f", "<lambda>"})
      expect(names.of(name, line).ends_with(name), "a qualified name ends in the name");
}

strings source_seeds() {
  return {"class A(B):\n  @c(\n1)\n  async def f():\n    x = \"\"\"\n\"\"\" \\\n + '#' # (\n"};
}

const target registered_memory{"python_memory", run_memory, memory_seeds};
const target registered_offsets{"python_offsets", run_offsets, offsets_seeds};
const target registered_source{"python_source", run_source, source_seeds};

}  // namespace
}  // namespace opcore::fuzz::python_target
