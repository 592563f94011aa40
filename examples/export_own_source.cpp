// Exports a toy interpreter's samples as script.pb.gz and script.html.
#include <opcore/formats/html.hpp>
#include <opcore/opcore.hpp>

int main() try {
  opcore::memory_source source;
  opcore::catalog& catalog = source.catalog();
  const opcore::image_id script = catalog.add(opcore::image{.path = "game.script"});
  const opcore::event_id steps = catalog.add(
      opcore::event{.name = "steps", .period = 1, .stacks = opcore::stack_method::unwound});
  catalog.add(script, opcore::symbol{"play", {0}, 10});
  catalog.add(script, opcore::symbol{"move", {10}, 60});
  catalog.add(script, opcore::symbol{"draw", {70}, 20});
  const opcore::stack_id in_play = catalog.add(opcore::stack_id::empty, {script, {5}});
  for (std::uint64_t step = 0; step < 8000; ++step)
    source.add({.stack = catalog.add(in_play, {script, {10 + step % 80}}),
                .event = steps,
                .time = step * 1000});

  const opcore::dataset data = load(source, opcore::recorded_symbols{}, {.keep = {.times = true}});
  write_pprof("script.pb.gz", data);
  write_html("script.html", data);
  return 0;
} catch (const opcore::error& failure) {
  std::puts(failure.what());
  return 1;
}
