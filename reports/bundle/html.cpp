#include "reports/bundle/html.hpp"

#include <fmt/format.h>

#include "reports/bundle/figure_plots.hpp"
#include "reports/bundle/memory_plot.hpp"
#include "reports/bundle/search_plots.hpp"
#include "reports/render/cell_report.hpp"
#include "reports/render/overview.hpp"
#include "reports/text/templates.hpp"

namespace krepro {

namespace {

/// As blocks.html takes them.
struct BlockData {
  Data operator()(const Heading& heading) const {
    return {"heading",
            Object{{"level", std::to_string(heading.level)}, {"text", text_of(heading.text)}}};
  }
  Data operator()(const Paragraph& paragraph) const {
    return {"paragraph", Object{{"text", text_of(paragraph.text)}}};
  }
  Data operator()(const Code& code) const {
    return {"code", Object{{"lines", list_of(code.lines, text_of)}}};
  }

  Data operator()(const List& list) const {
    if (list.items.empty()) return Object{};
    const auto item = [](const Item& each) {
      return Object{{"label", text_of(each.label)}, {"text", text_of(each.text)}};
    };
    return {"list", Object{{"items", list_of(list.items, item)}}};
  }

  Data operator()(const Table& table) const {
    if (table.empty()) return Object{};
    const auto row = [](const auto& values) {
      return Object{{"values", list_of(values, text_of)}};
    };
    return {"table", Object{{"head", list_of(table.front(), text_of)},
                            {"rows", list_of(std::span(table).subspan(1), row)}}};
  }
};

Data blocks_of(const Document& document) {
  return Object{{"blocks", list_of(document, [](const Block& block) {
                   return std::visit(BlockData{}, block);
                 })}};
}

std::string column_name(const CellSpec& cell) {
  return (trim(cell.cmdline).empty() ? "as is" : cell.cmdline) +
         (cell.driver.empty() ? "" : ", driver " + cell.driver) +
         (cell.nccl.empty() ? "" : ", NCCL " + cell.nccl);
}

std::string tile_counts(const CellResult& cell) {
  if (const Tally* failing = cell.failing_tally())
    return fmt::format("{}/{} {}", failing->failed, failing->ran(),
                       failing->first_failure.value().error);
  std::size_t ran = 0;
  for (const Tally& tally : cell.tallies)
    ran += tally.role == Role::deciding && tally.tested.pressure != PressureKind::none ? tally.ran()
                                                                                       : 0;
  return cell.verdict == Verdict::pass ? fmt::format("0/{}", ran) : "";
}

/// A row for each kernel, and a column for each choice on the other axes.
Data grid_of(const RunResult& run) {
  const bool is_list = run.search || run.verification || run.comparison;
  const std::size_t width =
      is_list ? 1 : run.cells.size() / std::max<std::size_t>(run.header.plan.kernels.size(), 1);
  const auto tile = [&](const CellResult& cell) {
    return Object{{"index", std::to_string(&cell - run.cells.data())},
                  {"verdict", name_of(cell.verdict)},
                  {"counts", text_of(tile_counts(cell))}};
  };
  kainjow::mustache::list rows;
  for (std::size_t first = 0; first < run.cells.size(); first += width)
    rows.emplace_back(
        Object{{"kernel", text_of((is_list ? cell_name : kernel_name)(run, run.cells[first]))},
               {"tiles", list_of(std::span(run.cells).subspan(first, width), tile)}});
  return Object{{"columns", list_of(std::span(run.cells).first(width),
                                    [&](const CellResult& cell) {
                                      return text_of(is_list ? "" : column_name(cell.asked));
                                    })},
                {"rows", rows}};
}

Data plot_of(const ReportData& report_data) {
  const MemoryPlot plot = plot_memory(report_data);
  if (plot.mem_free.empty()) return false;
  const auto path = [](const std::vector<Point>& points, const char* after_each) {
    std::string text;
    for (const Point& point : points)
      text += fmt::format("{:.1f},{:.1f}{}", point.x, point.y, after_each);
    return text;
  };
  const auto line = [&](const std::vector<Point>& points) { return path(points, " "); };
  const auto boot = [&](VisitId visit) {
    const auto& cells = report_data.run.cells;
    const auto cell = std::ranges::find_if(
        cells, [&](const CellResult& each) { return std::ranges::count(each.visits, visit) > 0; });
    return Object{{"index", std::to_string(cell - cells.begin())},
                  {"name", text_of(cell_name(report_data.run, *cell))}};
  };
  std::set<std::string> marks;
  for (const Point& point : plot.failures) marks.insert(path({point}, ""));
  return Object{{"top", brief_size(plot.top_bytes)},
                {"half", brief_size(plot.top_bytes / 2)},
                {"mem_free", list_of(plot.mem_free, line)},
                {"cma_free", list_of(plot.cma_free, line)},
                {"failures", list_of(marks, text_of)},
                {"boots", list_of(plot.visits, boot)},
                {"left_out", plot.visits_left_out == 0
                                 ? ""
                                 : count_of(plot.visits_left_out, "later boot") + " not shown."}};
}

}  // namespace

std::string render_html(const ReportData& report_data) {
  const RunResult& run = report_data.run;
  const Headline top = headline(run);
  const auto evidence = [&](const CellResult& cell) {
    Data data = blocks_of(describe_cell(run, cell));
    data.set("index", std::to_string(&cell - run.cells.data()));
    return data;
  };
  const Data data = Object{
      {"word", top.word},
      {"sentence", text_of(top.sentence)},
      {"verdict", name_of(run.verdict)},
      {"provenance", text_of(report_data.provenance())},
      {"summary", blocks_of(report_data.opening())},
      {"grid", grid_of(run)},
      {"cells", list_of(run.cells, evidence)},
      {"stages", run.search ? plots_of(*run.search) : Data(false)},
      {"figures", run.comparison ? plots_of(*run.comparison) : Data(false)},
      {"plot", plot_of(report_data)},
      {"details",
       blocks_of(report_data.details() + Document{Heading{"All counts"}, matrix_table(run)} +
                 report_data.reading_notes())},
      {"style", template_called("page.css")},
      {"document", kainjow::mustache::partial([] { return template_called("blocks.html"); })}};
  return render_template("page.html", data);
}

}  // namespace krepro
