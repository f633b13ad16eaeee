// Feeds bytes to the parser that LANESTEP_FUZZ_PARSER names. It may accept them or refuse them as
// bad input; anything else is a bug.
#include <fmt/format.h>

#include <cstdlib>
#include <map>

#include "capture/launch_file.hpp"
#include "capture/manifest.hpp"
#include "capture/npy.hpp"
#include "capture/output_names.hpp"
#include "check/report/suppressions.hpp"
#include "debug/core/core_state.hpp"
#include "debug/expression/expression.hpp"
#include "image/device_code.hpp"
#include "kernels.hpp"
#include "ptx/module.hpp"
#include "remote/host/core_file.hpp"
#include "remote/protocol/encoding.hpp"
#include "remote/protocol/execution.hpp"
#include "remote/protocol/packet.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/notice.hpp"
#include "symbols/frame_reader.hpp"
#include "symbols/symbol_file.hpp"
#include "wire/codec.hpp"
#include "wire/mapping.hpp"
#include "wire/messages.hpp"

namespace lanestep {
namespace {

template <typename Parse>
bool accepts(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::BadInput && error.kind() != ErrorKind::Unsupported) throw;
    return false;
  }
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw_internal(fmt::format("{} is not set", name));
  return value;
}

std::shared_ptr<const symbols::Module> module_of(std::string text) {
  return symbols::Module::from_ptx(std::make_shared<ptx::Module>(ptx::parse(std::move(text))));
}

void read_all_symbols(const std::shared_ptr<const symbols::Module>& module) {
  const symbols::Module* modules[] = {module.get()};
  symbols::write_symbol_file(modules);
}

void parse_image(ByteView bytes) {
  accepts([&] { image::select_cubin(bytes, 90); });
  image::select_ptx(bytes, 90);
}

void parse_packets(ByteView bytes) {
  const std::string_view text = text_of(bytes);
  remote::PacketReader reader;
  reader.feed(text);
  while (reader.next()) continue;
  accepts([&] { remote::ResumeRequest::parse(text).text(); });
  accepts([&] { remote::StopReply::parse(text).thread(); });
  accepts([&] { remote::transfer_reply(text, remote::Extent::parse(text)); });
  accepts([&] { remote::register_from_hex(text); });
  remote::unescape_binary(text);
}

// For the parsers that take a path.
void with_file(ByteView bytes, void (*parse)(const std::string& path)) {
  const Descriptor file = wire::make_memory_file("fuzzed", 0);
  write_all(file.get(), text_of(bytes));
  parse(fmt::format("/proc/self/fd/{}", file.get()));
}

void parse_core(ByteView bytes) {
  if (!image::ElfFile::matches(bytes)) return void(debug::decode_core(bytes));
  with_file(bytes, [](const std::string& path) {
    remote::CoreFile core(path);
    for (const char* packet : {"g", "qC", "m400000,40", "vFile:pread:1,1000,0"}) {
      core.exchange(packet);
    }
  });
}

// A checksum hides the manifest from mutations of a whole file, so it is also given alone.
void parse_capture(ByteView bytes) {
  if (!text_of(bytes).starts_with('{')) {
    return with_file(bytes, [](const std::string& path) { capture::LaunchReader(path).verify(); });
  }
  const capture::Launch launch = capture::from_manifest(text_of(bytes));
  launch.title();
  for (const capture::Region& region : launch.memory) {
    capture::name_of(launch, region);
  }
  capture::output_files_of(launch);
}

// Every register and byte has a value, and some are the awkward ones.
class AwkwardFrame final : public symbols::FrameReader {
 public:
  symbols::WarpCoordinates coordinates() override { return {{2, 1, 1}, {8, 4, 2}, {1, 0, 0}}; }
  LaneMask read_register(const symbols::Register&, LaneMask lanes,
                         symbols::LaneValues& values) override {
    return frame_base(lanes, values);
  }
  LaneMask address_of(const symbols::Symbol&, LaneMask lanes,
                      symbols::LaneValues& values) override {
    return frame_base(lanes, values);
  }
  LaneMask frame_base(LaneMask lanes, symbols::LaneValues& values) override {
    values = {0, 1, ~0ULL, 1ULL << 31, 1ULL << 63};
    return lanes;
  }
  bool read_memory(unsigned lane, symbols::Space, std::uint64_t, MutableByteView bytes) override {
    std::ranges::fill(bytes, lane % 2 == 0 ? 0 : 0xff);
    return true;
  }
};

void parse_condition(ByteView bytes) {
  static const auto module = module_of(read_file(variable("LANESTEP_FUZZ_MODULE")));
  static const symbols::Function& kernel =
      *std::ranges::find_if(module->functions(), &symbols::Function::is_kernel);
  const auto& rows = module->info(kernel).rows;
  const debug::Expression expression(text_of(bytes), *module, rows[rows.size() * 3 / 4].address);
  AwkwardFrame frame;
  expression.test(frame, kAllLanes);
  expression.print(frame, 2);
}

using Parser = void (*)(ByteView);

const std::map<std::string, Parser> kParsers = {
    {"ptx", [](ByteView bytes) { read_all_symbols(module_of(std::string(text_of(bytes)))); }},
    {"image", parse_image},
    {"dwarf",
     [](ByteView bytes) {
       read_all_symbols(symbols::Module::from_cubin({bytes.begin(), bytes.end()}));
     }},
    {"packets", parse_packets},
    {"wire", [](ByteView bytes) { wire::decoded<wire::Request>(bytes); }},
    {"condition", parse_condition},
    {"kernel", run_fuzzed_kernel},
    {"core", parse_core},
    {"capture", parse_capture},
    {"npy", [](ByteView bytes) { capture::parse_npy(bytes, "file"); }},
    {"suppressions", [](ByteView bytes) { check::Suppressions().add(text_of(bytes), "file"); }},
};

}  // namespace

bool fuzzed_parser_accepts(ByteView bytes) {
  static const Parser parser = [] {
    redirect_notices([](std::string_view) {});
    return kParsers.at(variable("LANESTEP_FUZZ_PARSER"));
  }();
  return accepts([&] { parser(bytes); });
}

}  // namespace lanestep

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  lanestep::fuzzed_parser_accepts({data, size});
  return 0;
}
