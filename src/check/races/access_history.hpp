// The shadow of one memory space: the accesses that each word has seen.
//
// A page starts as a list of runs for each 128-byte line, since most warps touch neighbouring words
// and most words are touched by few. When that stops being enough, it becomes a cell for each word.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "check/races/access_record.hpp"

namespace lanestep::check {

// Room for a write, and for the two reads that lie furthest apart in the grid.
using Cell = std::array<AccessRecord, 3>;

// One instruction's access to words of a line, by lanes that rise with the words.
struct Run {
  AccessRecord record;      // of the warp's lane 0
  std::uint32_t words = 0;  // a bit for each
  std::int16_t origin = 0;  // the word that lane 0 would have
  std::uint8_t shift = 0;   // each lane has 1 << shift words

  AccessRecord record_at(unsigned word) const {
    return record.by((static_cast<int>(word) - origin) >> shift);
  }
};

struct Line {
  static constexpr std::uint64_t kSize = 128;

  std::size_t count = 0;
  std::array<Run, 7> runs;
};

class AccessHistory {
 public:
  static constexpr std::uint64_t kPageSize = 4096;
  using Lines = std::array<Line, kPageSize / Line::kSize>;

  // It has either lines or cells. Cells are a word wide, until a smaller access splits them.
  struct Page {
    std::unique_ptr<Lines> lines = std::make_unique<Lines>();
    std::vector<Cell> cells;
    unsigned shift = 2;

    Line& line_at(std::uint64_t address) { return (*lines)[address % kPageSize / Line::kSize]; }
    Cell& cell_at(std::uint64_t address) { return cells[address % kPageSize >> shift]; }
    std::uint64_t bytes_used() const { return lines ? sizeof(Lines) : cells.size() * sizeof(Cell); }
  };

  Page& page_of(std::uint64_t address) {
    Recent& recent = recent_[address / kPageSize % recent_.size()];
    if (recent.number != address / kPageSize) recent = fetch(address / kPageSize);
    return *recent.page;
  }
  // Gives the page cells no wider than `alignment`.
  void make_cells(Page& page, std::uint64_t alignment);

  // Calls visit(cell, address) for the words of a range that have a shadow.
  template <typename Visit>
  void for_each_cell(std::uint64_t start, std::uint64_t size, const Visit& visit) {
    for_each_page(start, size, [&](Page& page, std::uint64_t begin, std::uint64_t end) {
      make_cells(page, 4);
      // A cell that the range only touches may be another's.
      const std::uint64_t width = std::uint64_t{1} << page.shift;
      for (std::uint64_t at = align_up(begin, width); at + width <= end; at += width)
        visit(page.cell_at(at), at);
    });
  }

  // Calls visit(record, address) for the same words, and leaves their pages as they are.
  template <typename Visit>
  void for_each_record(std::uint64_t start, std::uint64_t size, const Visit& visit) {
    for_each_page(start, size, [&](Page& page, std::uint64_t begin, std::uint64_t end) {
      const std::uint64_t width = std::uint64_t{1} << page.shift;
      for (std::uint64_t at = align_up(begin, width); at + width <= end; at += width) {
        if (!page.lines) {
          for (const AccessRecord record : page.cell_at(at)) visit(record, at);
          continue;
        }
        const Line& line = page.line_at(at);
        const unsigned word = at % Line::kSize / 4;
        for (const Run& run : std::span(line.runs).first(line.count)) {
          if ((run.words >> word & 1) != 0) visit(run.record_at(word), at);
        }
      }
    });
  }

  void forget(std::uint64_t start, std::uint64_t size);
  void clear();
  std::uint64_t bytes_used() const { return bytes_used_; }

 private:
  struct Recent {
    std::uint64_t number = ~std::uint64_t{0};
    Page* page = nullptr;
  };

  Recent fetch(std::uint64_t number);

  // Calls visit(page, begin, end) with each page's part of the range.
  template <typename Visit>
  void for_each_page(std::uint64_t start, std::uint64_t size, const Visit& visit) {
    const std::uint64_t end = start + size;
    for (std::uint64_t base = start / kPageSize * kPageSize; base < end; base += kPageSize) {
      if (const auto found = pages_.find(base / kPageSize); found != pages_.end())
        visit(found->second, std::max(start, base), std::min(end, base + kPageSize));
    }
  }

  std::unordered_map<std::uint64_t, Page> pages_;
  std::array<Recent, 61> recent_;
  std::uint64_t bytes_used_ = 0;
};

}  // namespace lanestep::check
