#include "debug/session.hpp"

#include <fmt/format.h>

#include "debug/commands/commands.hpp"
#include "debug/debugger.hpp"
#include "support/error.hpp"

namespace lanestep::debug {

Simulation& Debugger::simulation(std::string_view what) {
  Simulation* simulated = target.simulation();
  if (simulated == nullptr) {
    throw_unsupported(fmt::format("{} needs the simulator", what),
                      "Run the program with `lanestep --device=sim`.");
  }
  return *simulated;
}

Session::Session(Target& target, symbols::ModuleSet& modules, std::string source_folder)
    : debugger_(std::make_unique<Debugger>(target, modules, std::move(source_folder))) {
  target.configure(debugger_->announcer.target_options());
}

// The target must not be left running with our filter.
Session::~Session() { debugger_->target.process_ended(); }

Capabilities Session::capabilities() const { return debugger_->target.capabilities(); }

void Session::process_started(std::uint32_t pid) {
  debugger_->control.reset();
  debugger_->code.start_run();
  debugger_->memory.start_run();
  debugger_->breakpoints.start_run();
  debugger_->announcer.start_run();
  debugger_->target.process_started(pid);
  Target& target = debugger_->target;
  // A process that was attached to on a GPU may have code and kernels already.
  const bool is_under_way = target.simulation() == nullptr && !target.contexts().empty();
  if (is_under_way) target.suspend();
  if (is_under_way || !capabilities().executes) debugger_->control.take_as_stopped();
}

void Session::process_ended() {
  debugger_->control.suspend();
  debugger_->control.reset();
  debugger_->target.process_ended();
}

int Session::event_descriptor() const { return debugger_->target.event_descriptor(); }

std::optional<SessionEvent> Session::next_event() { return debugger_->control.next_event(); }

void Session::resume(const Resume& how) { debugger_->control.resume(how); }

bool Session::is_local(const Resume& how) const { return debugger_->control.is_local(how); }

void Session::suspend() { debugger_->control.suspend(); }

std::optional<Stop> Session::interrupt() { return debugger_->control.interrupt(); }

void Session::stop_at_next_launch(bool stop) { debugger_->control.stop_at_next_launch(stop); }

std::vector<SymbolFile> Session::symbol_files() const { return debugger_->code.symbol_files(); }

std::vector<const symbols::Module*> Session::withdraw_symbol_files() {
  return debugger_->code.withdraw_symbol_files();
}

void Session::preload(std::shared_ptr<const symbols::Module> module) {
  debugger_->code.preload(std::move(module));
}

void Session::set_breakpoint_specs(std::vector<std::string> specs) {
  debugger_->code.set_breakpoint_specs(std::move(specs));
}

bool Session::is_shared(std::uint64_t address) {
  const auto range = debugger_->memory.range_of(debugger_->memory.pinned(address), 1);
  return range && range->start.space == Space::Shared;
}

bool Session::has_focus() const { return debugger_->view.focus_thread().has_value(); }

std::string Session::focus_text() const {
  const auto focus =
      debugger_->control.is_running() ? std::nullopt : debugger_->view.focus_position();
  return focus ? focus->describe() : "";
}

Fields Session::focus_fields() const {
  const auto focus =
      debugger_->control.is_running() ? std::nullopt : debugger_->view.focus_position();
  return focus ? fields_of(*focus) : Fields{};
}

Registers Session::registers() {
  const auto focus = debugger_->view.focus();
  if (!focus) return {};
  const auto frame = debugger_->windows.registers(debugger_->view.call_stack(*focus));
  return {frame.rip, frame.rbp, frame.rsp, frame.rax, frame.rdx, frame.xmm0, frame.xmm1};
}

bool Session::owns(std::uint64_t address) { return debugger_->memory.owns(address); }

std::size_t Session::read_memory(std::uint64_t address, MutableByteView into) {
  return debugger_->memory.read(address, into);
}

bool Session::write_memory(std::uint64_t address, ByteView bytes) {
  return debugger_->memory.write(address, bytes);
}

std::optional<Instruction> Session::disassemble(CodeAddress pc) {
  if (auto instruction = debugger_->target.disassemble(pc)) return instruction;
  const symbols::Module* module = debugger_->code.module_at(pc);
  std::string text = module != nullptr ? module->instruction_text(pc) : "";
  if (text.empty()) return std::nullopt;
  const auto size = symbols::kInstructionSize - pc.value % symbols::kInstructionSize;
  return Instruction{std::move(text), static_cast<std::uint32_t>(size)};
}

void Session::insert_breakpoint(CodeAddress address) { debugger_->breakpoints.insert(address); }

void Session::remove_breakpoint(CodeAddress address) { debugger_->breakpoints.remove(address); }

void Session::set_user_breakpoints(std::vector<UserBreakpoint> breakpoints) {
  debugger_->control.notify(debugger_->breakpoints.set_user(std::move(breakpoints)));
}

bool Session::insert_watch(std::uint64_t address, std::uint64_t size, WatchKind kind) {
  return debugger_->memory.insert_watch({address, size, kind});
}

void Session::remove_watch(std::uint64_t address, std::uint64_t size, WatchKind kind) {
  debugger_->memory.remove_watch({address, size, kind});
}

Reply Session::command(std::string_view line) { return run_command(*debugger_, line); }

}  // namespace lanestep::debug
