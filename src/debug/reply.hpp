// What a debugger command answers: text for a person, and the same as fields for a program.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace lanestep::debug {

using Fields = std::vector<std::pair<std::string, std::string>>;

struct Table {
  enum class Align { Left, Right, Centre };

  struct Column {
    std::string heading;  // empty for a column that only MI shows
    std::string field;    // its name under MI
    Align align = Align::Right;
    std::size_t least_width = 0;
  };
  struct Row {
    std::vector<std::string> cells;
    std::string group;  // a line such as "Kernel 0", printed when it changes
  };

  std::string name;  // under MI: "InfoCudaDevicesTable"
  std::vector<Column> columns;
  std::vector<Row> rows;

  std::string render() const;
};

struct Reply {
  std::string text;  // whole lines, the rendered table included
  Table table;       // no name if there is none
  Fields fields;
  // The focus or the device's state changed: GDB must drop its frames and select the device thread.
  bool focus_changed = false;
  // Without a resume, so GDB must also drop the watched values that it remembers.
  bool moved_in_time = false;
};

}  // namespace lanestep::debug
