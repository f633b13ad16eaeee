// A device as the proxy needs it: its Target, and how a program comes to use it.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "debug/target.hpp"
#include "remote/subprocess.hpp"

namespace lanestep::remote {

class Device {
 public:
  virtual ~Device() = default;

  // Completes "debugging on ...".
  virtual std::string description() = 0;
  // As --device names it; empty if that cannot.
  virtual std::string_view option_name() const { return {}; }
  virtual debug::Target& target() = 0;

  // The executable for what the user named, which may be a .cu file. Throws, with the cause and the
  // cure, if the device cannot run it.
  virtual std::string prepare(const std::string& program) { return program; }
  // The variables to set for `program`, whose environment is otherwise `base`.
  virtual Environment environment(const std::string& program, const Environment& base) = 0;
  // Code that `program` will load, though its file does not hold it: that of a launch file.
  virtual Bytes image_to_come(const std::string& /*program*/) { return {}; }
  // The module that loading this fatbin will give; null if there will be none. It may throw.
  virtual std::shared_ptr<const symbols::Module> read_module(ByteView image) = 0;
  // The library to whose functions those of a statically linked runtime jump, if there is one.
  virtual std::string redirecting_library() const { return {}; }

  // These two run while gdbserver does not trace the process: before it attaches, and after it has
  // detached. Either may throw. The Target is also told that the process started, or ended.
  virtual void before_attach(pid_t /*process*/) {}
  virtual void after_detach() {}
};

}  // namespace lanestep::remote
