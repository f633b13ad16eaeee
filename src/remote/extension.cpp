#include "remote/extension.hpp"

#include <fmt/format.h>

#include "remote/io.hpp"
#include "remote/protocol/encoding.hpp"
#include "remote/protocol/raw_json.hpp"
#include "support/address_map.hpp"
#include "support/error.hpp"

namespace lanestep::remote {
namespace {

constexpr std::chrono::seconds kAnswerPatience{30};

[[noreturn]] void refuse_while_running() {
  throw_bad_input("the program is running", "Use `interrupt` first.");
}

Json fields_as_json(const debug::Fields& fields) {
  Json object = Json::object();
  for (const auto& [name, value] : fields) object[name] = value;
  return object;
}

Json reply_as_json(const debug::Reply& reply) {
  Json object{{"text", reply.text},
              {"fields", fields_as_json(reply.fields)},
              {"focus_changed", reply.focus_changed},
              {"moved_in_time", reply.moved_in_time}};
  if (reply.table.name.empty()) return object;
  Json columns = Json::array();
  for (const auto& column : reply.table.columns) {
    columns.push_back({{"heading", column.heading}, {"field", column.field}});
  }
  Json rows = Json::array();
  for (const auto& row : reply.table.rows) rows.push_back(row.cells);
  object["table"] = {{"name", reply.table.name}, {"columns", columns}, {"rows", rows}};
  return object;
}

}  // namespace

class Extension::Handlers {
 public:
  Handlers(Extension& extension, const Json& request)
      : self_(extension), session_(extension.inferior_.session), request_(request) {}

  Json dispatch() {
    const std::string name = request_.at("request");
    if (name == "start") return start();
    if (name == "prompt") return prompt();
    if (name == "prepare") return {{"program", self_.device_.prepare(request_.at("program"))}};
    if (name == "preload") return {{"file", self_.symbol_files_.preload(request_.at("path"))}};
    if (name == "require_device") return require_device();
    if (name == "keep_symbols") return keep_symbols();
    if (self_.run_control_.is_running()) refuse_while_running();
    if (name == "breakpoints") return breakpoints();
    if (name == "cuda") return reply_as_json(session_.command(std::string(request_.at("line"))));
    if (name == "disassemble") return disassemble();
    if (name == "focus") return focus();
    if (name == "space") return {{"shared", session_.is_shared(request_.at("address"))}};
    if (name == "last_stop") {
      const RunControl::LastStop& stop = self_.run_control_.last_stop();
      return {{"ends_step", stop.ends_step}, {"problem", stop.problem}};
    }
    throw_bad_input(fmt::format("'{}' is not a request that this lanestep knows", name));
  }

 private:
  Json start() {
    self_.started_ = true;
    return {{"anchor", self_.symbol_files_.anchor()},
            {"device", self_.device_.description()},
            {"device_code", {address_map::kCode.start, address_map::kCode.end()}},
            {"program", self_.program_},
            {"source_folder", self_.symbol_files_.source_folder()}};
  }

  // An editor names its device only after the adapter has started on one.
  Json require_device() {
    const std::string wanted = request_.at("device");
    if (wanted == self_.device_.option_name()) return Json::object();
    if (wanted != "sim" && wanted != "gpu")
      throw_bad_input(fmt::format("'{}' is not a device", wanted), "Use sim or gpu.");
    throw_bad_input(fmt::format("the configuration's device is {}, but this adapter debugs on {}",
                                wanted, self_.device_.description()),
                    fmt::format("Start it as `lanestep dap --device={}`.", wanted));
  }

  // GDB is about to read a command, or has just reported a stop.
  Json prompt() {
    // GDB may not yet have seen a stop that it will pass, such as one past a breakpoint.
    const bool running = request_.value("running", false) || self_.run_control_.is_running();
    self_.inferior_.host.set_background(running);
    if (!running) self_.run_control_.user_has_control();
    return Json::object();
  }

  // Some process has ended, which need not be the one whose device code is debugged.
  Json keep_symbols() {
    return {{"file", self_.inferior_.pid == 0 ? self_.symbol_files_.keep_announced() : ""}};
  }

  Json breakpoints() {
    std::vector<BreakpointLocation> locations;
    for (const Json& location : request_.at("locations")) {
      locations.push_back({location.at("number"), location.at("address"), location.at("condition"),
                           location.at("function"), location.value("file", ""),
                           location.value("asked_line", 0U), location.value("function_line", 0U)});
    }
    self_.breakpoints_.set_user_locations(locations);
    session_.set_breakpoint_specs(request_.at("specs"));
    return Json::object();
  }

  Json disassemble() {
    const auto instruction = session_.disassemble({request_.at("pc").get<std::uint64_t>()});
    if (!instruction) return Json::object();
    return {{"text", instruction->text}, {"size", instruction->size}};
  }

  Json focus() {
    if (!self_.inferior_.has_focus()) return Json::object();
    return {{"text", session_.focus_text()},
            {"selected", Inferior::is_invented(self_.inferior_.selected)},
            {"fields", fields_as_json(session_.focus_fields())}};
  }

  Extension& self_;
  debug::Session& session_;
  const Json& request_;
};

void Extension::connect(Descriptor requests, Descriptor questions) {
  requests_ = std::move(requests);
  questions_ = std::move(questions);
}

void Extension::read_requests() {
  input_ += read_or_close(requests_);
  while (const std::optional<std::string> request = take_line(input_)) {
    write_all(requests_.get(), answer(*request) + '\n');
  }
}

std::string Extension::answer(std::string_view request) {
  Json result;
  try {
    const Json parsed = parse_raw_json(request);
    const std::string name = parsed.at("request");
    const bool lasts = name == "preload" || name == "breakpoints";
    if (lasts) lasting_requests_[name + parsed.value("path", "")] = request;
    if (relay_.is_open() && !(name == "prompt" && relay_.is_busy())) {
      if (relay_.is_busy()) refuse_while_running();
      std::string relayed = ask_relay(request);
      if (!lasts) return relayed;
    }
    result = Handlers(*this, parsed).dispatch();
  } catch (const std::exception& error) {
    result = {{"error", error.what()}};
  }
  return dump_raw_json(std::move(result));
}

std::string Extension::ask_relay(std::string_view request) {
  return from_hex(relay_.exchange("qLanestep:" + to_hex(request)));
}

void Extension::repeat_to_relay() {
  for (const auto& [name, request] : lasting_requests_) ask_relay(request);
}

debug::Fields Extension::relayed_focus() {
  debug::Fields fields;
  if (relay_.is_busy()) return fields;
  const Json focus = parse_raw_json(answer(R"({"request": "focus"})"));
  if (!focus.value("selected", false)) return fields;
  for (const auto& field : focus.at("fields").items())
    fields.emplace_back(field.key(), field.value());
  return fields;
}

// The answer is five strings in hexadecimal, since paths and arguments need not be UTF-8.
void Extension::complete(Launch& launch) {
  if (!questions_ || !write_all(questions_.get(), "\n")) return;
  std::string input;
  while (!input.ends_with('\n')) {
    if (!is_readable(questions_.get(), kAnswerPatience)) {
      questions_.reset();
      throw_internal("lanestep's extension of GDB does not answer");
    }
    input += read_or_close(questions_);
  }
  input.pop_back();
  const std::vector<std::string_view> answers = split(input, ',');
  if (answers.size() != 5) return;
  if (launch.program.empty()) launch.program = from_hex(answers[0]);
  launch.arguments = from_hex(answers[1]);
  launch.folder = from_hex(answers[2]);
  launch.terminal = from_hex(answers[3]);
  launch.wrapper = from_hex(answers[4]);
}

}  // namespace lanestep::remote
