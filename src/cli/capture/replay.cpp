#include "cli/capture/replay.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "capture/launch_file.hpp"
#include "capture/output_names.hpp"
#include "capture/replay_settings.hpp"
#include "cli/capture/nameless_file.hpp"
#include "cli/capture/ptx_build.hpp"
#include "device/image_code.hpp"
#include "image/bundle.hpp"
#include "support/demangle.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "support/provided_sources.hpp"
#include "support/shell.hpp"

namespace lanestep::cli {
namespace {

namespace settings = capture::replay;

struct Replay {
  std::string source;
  std::string save_folder;
  bool for_results = false;
  Arguments launch_words;
  bool keeps_outputs = false;
  std::optional<NamelessFile> image;
};

Replay& the_replay() {
  static Replay replay;
  return replay;
}

void set_variable(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

std::string shell_words(const Arguments& words) {
  std::string text;
  for (const std::string& word : words) text += " " + shell_quote(word);
  return text;
}

bool is_on_disk(const std::string& path, const std::string& text) {
  std::error_code failure;
  try {
    return std::filesystem::file_size(path, failure) == text.size() && read_file(path) == text;
  } catch (const Error&) {
    return false;
  }
}

// Always a bundle, so that no bytes in the file can pass for another kind of image.
Bytes image_of(const std::vector<std::string_view>& units) {
  std::vector<Bytes> images;
  for (const std::string_view unit : units) images.emplace_back(unit.begin(), unit.end());
  return image::make_bundle(images);
}

capture::KernelCode saved_kernel(const capture::LaunchReader& file, const std::string& path) {
  std::vector<image::PtxUnit> units;
  for (const capture::Blob& unit : file.launch().ptx) units.push_back({file.read_text(unit)});
  return {std::make_shared<const ptx::Module>(device::parse_and_link(std::move(units))),
          file.launch().kernel, path};
}

void require_same_parameters(const capture::Launch& launch, const capture::KernelCode& edited,
                             const std::string& source) {
  const auto is_same = [](const capture::Parameter& a, const capture::Parameter& b) {
    return a.offset == b.offset && a.size == b.size &&
           (a.element.empty() || b.element.empty() ||
            (a.element.find("float") == std::string::npos) ==
                (b.element.find("float") == std::string::npos));
  };
  if (std::ranges::equal(launch.parameters, edited.parameters(), is_same)) return;
  throw_bad_input(
      fmt::format("{} in {} does not take the saved arguments", demangle(edited.symbol()), source),
      fmt::format("Keep the {} parameters of {}.", launch.parameters.size(),
                  demangle(launch.kernel)));
}

// The symbol of one in an anonymous namespace depends on its file's name.
const capture::ModuleVariable* successor_of(const capture::ModuleVariable& old,
                                            const std::vector<capture::ModuleVariable>& before,
                                            const std::vector<capture::ModuleVariable>& now) {
  const auto same = std::ranges::find(now, old.symbol, &capture::ModuleVariable::symbol);
  if (same != now.end()) return &*same;
  const auto is_namesake = [name = capture::name_in_source(old.symbol)](const auto& other) {
    return capture::name_in_source(other.symbol) == name;
  };
  const bool is_clear = std::ranges::count_if(before, is_namesake) == 1 &&
                        std::ranges::count_if(now, is_namesake) == 1;
  return is_clear ? &*std::ranges::find_if(now, is_namesake) : nullptr;
}

bool is_compilers(const std::string& symbol) {
  return symbol.starts_with('$') || symbol.starts_with("__") || symbol.starts_with("_ZT");
}

// A variable loses its saved value if the edit removed it, or changed its size or initial value.
void match_variables(const capture::Launch& launch, const capture::KernelCode& saved,
                     const capture::KernelCode& edited) {
  const std::vector<capture::ModuleVariable> before = saved.variables();
  const std::vector<capture::ModuleVariable> after = edited.variables();
  std::vector<std::string> own;
  std::vector<std::string> new_symbols;
  std::vector<std::string> missing;
  for (const capture::ModuleVariable& old : before) {
    if (std::ranges::count(launch.memory, old.symbol, &capture::Region::symbol) == 0) continue;
    const capture::ModuleVariable* now = successor_of(old, before, after);
    if (now != nullptr && now->size == old.size && now->initial == old.initial) {
      if (now->symbol != old.symbol) new_symbols.push_back(old.symbol + '=' + now->symbol);
      continue;
    }
    own.push_back(old.symbol);
    if (is_compilers(old.symbol)) continue;
    const std::string name = capture::name_in_source(old.symbol);
    if (now == nullptr) {
      missing.push_back(name);
    } else {
      notice(fmt::format("the variable {} was edited, so its saved value is not used", name));
    }
  }
  if (!missing.empty()) {
    notice(fmt::format("{} lacks these variables, so their saved values are not used: {}",
                       the_replay().source, fmt::join(missing, ", ")));
  }
  set_variable(settings::kOwnVariablesVariable, fmt::to_string(fmt::join(own, " ")));
  set_variable(settings::kNewSymbolsVariable, fmt::to_string(fmt::join(new_symbols, " ")));
}

// Today's nvcc refuses the oldest targets.
std::string target_of(const capture::KernelCode& saved) {
  constexpr int kOldest = 75;
  const std::string target = saved.target();
  const int number = std::atoi(target.c_str() + std::min(target.size(), std::size("sm_") - 1));
  return number >= kOldest ? target : fmt::format("sm_{}", kOldest);
}

capture::KernelCode edited_kernel(const capture::Launch& launch, const capture::KernelCode& saved) {
  const Replay& replay = the_replay();
  capture::KernelCode edited =
      kernel_in_file(replay.source, launch.kernel,
                     {target_of(saved), saved.is_debug_build() || !replay.for_results});
  require_same_parameters(launch, edited, replay.source);
  match_variables(launch, saved, edited);
  return edited;
}

void introduce(const capture::Launch& launch) {
  if (launch.device.empty()) return;
  std::string text = fmt::format("replaying {}, saved on the {}", launch.title(), launch.device);
  const auto users = std::ranges::find_if(launch.stack, [](const std::string& frame) {
    return frame.find("-packages/") == std::string::npos;
  });
  if (users != launch.stack.end()) text += " from " + *users;
  for (const std::string& note : launch.notes) text += fmt::format("\n  Note: {}.", note);
  // The file may come from anyone, and must not command the terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, '?');
  notice(text);
}

}  // namespace

void add_replay_options(OptionParser& parser) {
  parser.add_value("--source", "FILE", "for a launch file: take the kernel from this .cu or .ptx",
                   [](const std::string& path) { the_replay().source = parse_path(path); });
  parser.add_value("--save", "FOLDER", "for a launch file: save its outputs and sources there",
                   [](const std::string& path) { the_replay().save_folder = parse_path(path); });
}

void replay_for_results() { the_replay().for_results = true; }

Arguments parse_program(const OptionParser& parser, const Arguments& words,
                        device::Options& simulator) {
  Arguments command = parser.parse_leading(words);
  if (command.empty()) return command;
  if (capture::is_launch_file(command.front())) {
    const Arguments rest = parser.parse_all({command.begin() + 1, command.end()});
    if (!rest.empty()) {
      throw_bad_input(fmt::format("a launch file takes no arguments, but {} follows it", rest[0]));
    }
    command.resize(1);
  }
  choose_replay(command.front(), simulator);
  return command;
}

bool choose_replay(const std::string& program, device::Options& simulator) {
  if (!capture::is_launch_file(program)) {
    if (the_replay().source.empty() && the_replay().save_folder.empty()) return false;
    throw_bad_input(
        fmt::format("--source and --save are for a launch file, which {} is not", program));
  }
  // Blocks that wait for each other must all be resident, as they were.
  constexpr std::uint32_t kMostSms = 1024;
  const capture::LaunchReader file(program);
  const capture::Launch& launch = file.launch();
  const bool needs_room = launch.shape.cooperative || launch.shape.cluster.volume() > simulator.sms;
  if (needs_room && simulator.sms == device::Options().sms) {
    simulator.sms = std::clamp(launch.sms, simulator.sms, kMostSms);
  }
  return true;
}

std::string prepare_replay(const std::string& path) {
  Replay& replay = the_replay();
  const capture::LaunchReader file(path);
  file.verify();
  const capture::Launch& launch = file.launch();
  introduce(launch);
  capture::KernelCode code = saved_kernel(file, path);
  set_variable(settings::kOwnVariablesVariable, "");
  set_variable(settings::kNewSymbolsVariable, "");
  if (!replay.source.empty()) {
    code = edited_kernel(launch, code);
  } else {
    for (const capture::Source& source : launch.sources) {
      std::string text = file.read_text(source.text);
      if (!is_on_disk(source.path, text)) provide_source(source.path, std::move(text));
    }
  }
  replay.image.emplace(text_of(image_of(code.ptx())));

  set_variable(settings::kFileVariable, std::filesystem::absolute(path));
  set_variable(settings::kCodeVariable, replay.image->path());
  set_variable(settings::kKernelVariable, code.symbol());
  set_variable(settings::kSaveVariable, replay.save_folder);
  set_variable(settings::kIsNewVariable, replay.launch_words.empty() ? "" : "1");
  set_variable(settings::kKeepVariable, replay.keeps_outputs && replay.source.empty() ? "1" : "");
  return installed_path(settings::kProgram);
}

Bytes replayed_image(const std::string& executable) {
  if (!the_replay().image || executable != installed_path(settings::kProgram)) return {};
  const std::string image = read_file(the_replay().image->path());
  return {image.begin(), image.end()};
}

void replay_was_launched_by(Arguments words) { the_replay().launch_words = std::move(words); }

const Arguments& launch_words() { return the_replay().launch_words; }

void replay_keeps_outputs() { the_replay().keeps_outputs = true; }

std::string debugger_invocation(const std::string& options, const Arguments& command) {
  const Replay& replay = the_replay();
  if (!replay.launch_words.empty()) {
    return fmt::format("lanestep launch{} --debug -- {}", shell_words(replay.launch_words),
                       options);
  }
  const Arguments source =
      replay.source.empty() ? Arguments() : Arguments{"--source", replay.source};
  return fmt::format("lanestep {}{} --args{}", options, shell_words(source), shell_words(command));
}

}  // namespace lanestep::cli
