#include "debug/step_plan.hpp"

#include <algorithm>

namespace lanestep::debug {
namespace {

bool has_inlined_calls(const symbols::Scope& scope) {
  return !scope.inlined_name.empty() || std::ranges::any_of(scope.children, has_inlined_calls);
}

// Seen from `pc`, code that was inlined further in belongs to the line of its call.
symbols::SourcePosition position_seen_from(const symbols::Module& module, CodeAddress pc,
                                           const symbols::LineRow& row) {
  for (const symbols::Scope* scope : module.scopes_at(row.address)) {
    if (!scope->inlined_name.empty() && !scope->contains(pc)) return scope->call_site;
  }
  return row.position;
}

// Goes back to the start of one run of instructions on one line: the present line's, if the thread
// is in the middle of it, and else the one before.
class LineUndo {
 public:
  LineUndo(const ProgramCode& code, std::span<const Frame> frames, Grain grain,
           std::set<CodeAddress> stops)
      : code_(code),
        frames_(frames.size()),
        origin_(frames.front().pc),
        grain_(grain),
        stops_(std::move(stops)) {}

  bool operator()(CodeAddress pc, std::size_t frames) {
    if (done_) return false;
    const bool in_callee = grain_ == Grain::LineOverCalls && frames > frames_;
    if (frames < frames_ && !line_) origin_ = pc;
    if (in_callee) {
      // A call that ends the line before returns straight to the start of this one.
      if (line_ && line_of({returned_to_.value - 1}).value_or(*line_) != line_) return false;
    } else if (const auto line = line_of(pc)) {
      if (line_ && (line != line_ || frames != frames_)) return false;
      line_ = line;
      frames_ = frames;
    }
    if (!in_callee) returned_to_ = pc;
    done_ = grain_ == Grain::Instruction || stops_.contains(pc);
    return true;
  }

 private:
  using Line = std::pair<std::uint32_t, std::uint32_t>;

  std::optional<Line> line_of(CodeAddress pc) const {
    const symbols::Module* module = code_.module_at(pc);
    const symbols::LineRow* row = module != nullptr ? module->row_at(pc) : nullptr;
    if (row == nullptr || row->position.line == 0) return std::nullopt;
    const symbols::SourcePosition position =
        grain_ == Grain::LineOverCalls ? position_seen_from(*module, origin_, *row) : row->position;
    return Line{position.file, position.line};
  }

  const ProgramCode& code_;
  std::size_t frames_;
  CodeAddress origin_;  // where the step began, or the call that it has gone back out of
  Grain grain_;
  std::set<CodeAddress> stops_;
  std::optional<Line> line_;
  CodeAddress returned_to_;
  bool done_ = false;
};

}  // namespace

Undo undo_step(const ProgramCode& code, std::span<const Frame> frames, Grain grain,
               std::set<CodeAddress> breakpoints) {
  return LineUndo(code, frames, grain, std::move(breakpoints));
}

std::optional<CodeAddress> way_out(const ProgramCode& code, std::span<const Frame> frames) {
  for (const Frame& caller : frames.subspan(1)) {
    const symbols::Function* function = code.function_at(caller.pc);
    if (function == nullptr || code.module_at(caller.pc)->forwarded_to(*function) == nullptr) {
      return caller.pc;
    }
  }
  return std::nullopt;
}

std::vector<CodeAddress> exits_of_line(const ProgramCode& code, std::span<const Frame> frames,
                                       const Resume& how) {
  if (frames.empty() || how.range_start >= how.range_end) return {};
  const CodeAddress pc = frames.front().pc;
  const symbols::Module* module = code.module_at(pc);
  const symbols::Function* function = code.function_at(pc);
  const symbols::LineRow* here = function != nullptr ? module->row_at(pc) : nullptr;
  if (here == nullptr) return {};

  const symbols::FunctionInfo& info = module->info(*function);
  const symbols::CodeRange range{how.range_start, how.range_end};
  const bool over_inlined = how.over_calls && has_inlined_calls(info.scope);
  std::vector<CodeAddress> exits;
  for (const symbols::LineRow& row : info.rows) {
    if (range.contains(row.address) || row.position.line == 0) continue;
    const auto position = over_inlined ? position_seen_from(*module, pc, row) : row.position;
    const bool same_line =
        position.line == here->position.line && position.file == here->position.file;
    // GDB must see the end of a prologue, which may share its line with the first statement.
    if (!same_line || (row.address == info.body && pc < info.body)) exits.push_back(row.address);
  }
  // A kernel has no caller. Its entry, where no lane returns, keeps the list from being empty.
  exits.push_back(way_out(code, frames).value_or(function->code.start));
  std::ranges::sort(exits);
  exits.erase(std::ranges::unique(exits).begin(), exits.end());
  return exits;
}

}  // namespace lanestep::debug
