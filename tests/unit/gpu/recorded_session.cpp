#include "unit/gpu/recorded_session.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>

#include "debug/warp_frame.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/shell.hpp"
#include "support/split.hpp"
#include "targets/gpu/api/recording.hpp"

namespace lanestep::gpu {
namespace {

constexpr int kPatienceMilliseconds = 4000;

std::string recording_in(std::string_view folder) {
  return fmt::format("{}/{}.zst", folder,
                     testing::UnitTest::GetInstance()->current_test_info()->name());
}

std::string scratch_file() { return fmt::format("{}gpu-{}", testing::TempDir(), getpid()); }

Bytes unpack(const std::string& packed) {
  Bytes bytes(ZSTD_getFrameContentSize(packed.data(), packed.size()));
  ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size());
  return bytes;
}

std::string pack(const std::string& bytes) {
  constexpr int kLevel = 12;
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), kLevel));
  return packed;
}

std::string marker_at(std::uint32_t line) {
  static const std::string source = read_file("tests/gpu/scenes.cu");
  static const auto lines = split(source, '\n');
  const std::size_t comment = lines.at(line - 1).rfind("// ");
  return comment != std::string::npos ? std::string(lines[line - 1].substr(comment + 3)) : "";
}

}  // namespace

void Recorded::start(const std::string& arguments) {
  if (const char* program = std::getenv("LANESTEP_GPU_SCENES")) {
    setenv("LANESTEP_GPU_RECORDING", scratch_file().c_str(), 1);
    target_ = make_gpu_target(claim_driver(), modules_);
    start_program(fmt::format("{} {}", shell_quote(program), arguments));
  } else {
    const std::string packed = read_file(recording_in("tests/gpu/recordings"));
    target_ = make_gpu_target(replay(unpack(packed)), modules_);
  }
  target_->resume(*this);
  while (!module_) {
    const debug::TargetEvent event = wait_for_event().value();
    if (const auto* loaded = std::get_if<debug::event::ModuleLoaded>(&event)) {
      module_ = loaded->module;
    }
  }
}

void Recorded::start_program(const std::string& command) {
  std::string script = "echo $$; exec env";
  for (const auto& [name, value] : target_->program_environment("")) {
    script += fmt::format(" {}={}", name, shell_quote(value));
  }
  program_ = popen(fmt::format("{} {}", script, command).c_str(), "r");
  std::uint32_t pid = 0;
  if (std::fscanf(program_, "%u", &pid) != 1) throw_errno("start the program");
  target_->process_started(pid);
}

void Recorded::TearDown() {
  // This is where a recording with actions left over is noticed.
  if (target_) target_->process_ended();
  if (program_ == nullptr) return;
  pclose(program_);
  if (const char* folder = std::getenv("LANESTEP_GPU_RECORDINGS")) {
    write_file_atomically(recording_in(folder), pack(read_file(scratch_file())));
  }
  unlink(scratch_file().c_str());
}

std::optional<debug::TargetEvent> Recorded::wait_for_event() {
  while (true) {
    if (auto event = target_->next_event()) return event;
    std::array<pollfd, 2> sources{
        {{target_->event_descriptor(), POLLIN}, {program_ ? fileno(program_) : -1, POLLIN}}};
    if (poll(sources.data(), sources.size(), program_ ? kPatienceMilliseconds : 0) == 0) {
      if (program_ != nullptr) throw_internal("nothing happens; the program wrote " + output_);
      return std::nullopt;
    }
    if (sources[1].revents == 0) continue;
    std::array<char, 256> text{};
    const ssize_t size = read(sources[1].fd, text.data(), text.size());
    if (size <= 0) return std::nullopt;
    output_.append(text.data(), size);
  }
}

std::optional<debug::event::Stopped> Recorded::wait_for_stop() {
  while (auto event = wait_for_event()) {
    if (auto* stopped = std::get_if<Stopped>(&*event)) return std::move(*stopped);
    if (std::holds_alternative<debug::event::ModuleLoaded>(*event)) target_->resume(*this);
  }
  return std::nullopt;
}

CodeAddress Recorded::at(const std::string& marker) const {
  for (const symbols::Function& function : module_->functions()) {
    const symbols::FunctionInfo& info = module_->info(function);
    for (const auto& [address, position, starts_loop] : info.rows) {
      if (address >= info.body && position.line != 0 &&
          module_->info().files.at(position.file).path.ends_with("/scenes.cu") &&
          marker_at(position.line) == marker) {
        return address;
      }
    }
  }
  throw_internal("no code is marked " + marker);
}

CodeAddress Recorded::pc_of(debug::ThreadId thread, unsigned depth) {
  const auto warp = target_->find_warp(thread);
  if (!warp) throw_internal("the thread is not on the GPU");
  return {warp->frames(thread.lane()).at(depth).pc.value - (depth > 0 ? 1 : 0)};
}

std::string Recorded::marker_of(debug::ThreadId thread, unsigned depth) {
  return marker_at(module_->source_frames(pc_of(thread, depth)).back().line);
}

void Recorded::break_at(const std::string& marker, const std::string& condition) {
  const CodeAddress address = at(marker);
  condition_.reset();
  if (!condition.empty()) condition_.emplace(condition, *module_, address);
  target_->set_breakpoints({&address, 1});
}

LaneMask Recorded::accept(debug::Warp& warp, CodeAddress /*pc*/, LaneMask lanes) {
  debug::WarpFrame frame(warp);
  return condition_ ? condition_->test(frame, lanes).met : lanes;
}

std::optional<debug::event::Stopped> Recorded::resume() {
  target_->resume(*this);
  return wait_for_stop();
}

void Recorded::resume_and_interrupt() {
  target_->resume(*this);
  target_->suspend();
}

debug::ThreadId Recorded::run_to(const std::string& marker, const std::string& condition) {
  break_at(marker, condition);
  const debug::Hit hit = resume().value().hits.at(0);
  delete_breakpoint();
  return hit.warp.with_lane(first_lane(hit.lanes));
}

debug::event::Stopped Recorded::step(const debug::Step& step) {
  target_->step(step, *this);
  return wait_for_stop().value();
}

void Recorded::finish(const std::string& output) {
  EXPECT_FALSE(resume().has_value());
  if (program_ != nullptr) {
    EXPECT_TRUE(output_.ends_with(output + "\n")) << output_;
  }
}

std::string Recorded::value(debug::ThreadId thread, const std::string& text, unsigned depth) {
  const debug::Expression expression(text, *module_, pc_of(thread, depth));
  const auto warp = target_->find_warp(thread);
  debug::WarpFrame frame(*warp, depth);
  return expression.print(frame, thread.lane()).value_or("unavailable");
}

void Recorded::assign(debug::ThreadId thread, const std::string& text, std::uint32_t number) {
  const CodeAddress pc = pc_of(thread, 0);
  const auto warp = target_->find_warp(thread);
  debug::WarpFrame frame(*warp);
  const unsigned lane = thread.lane();
  if (const auto place = debug::Expression(text, *module_, pc).addresses(frame, lane_bit(lane))) {
    ByteWriter bytes;
    bytes.write(number);
    EXPECT_TRUE(warp->write({place->space, place->values[lane]}, lane, bytes.view())) << text;
    return;
  }
  for (const symbols::Location& copy : module_->copies(*module_->find_variable(text, pc), pc)) {
    warp->write_register(copy.at(0).reg, 0, lane, number);
  }
}

}  // namespace lanestep::gpu
