#include <filesystem>
#include <fstream>

#include "client/cli/cluster_report.h"
#include "client/cli/cluster_summary.h"
#include "client/cli/comparison.h"

namespace nearwell::cli {
namespace {

StatusOr<v1::ClusterRequest> MakeRequest(const Arguments& arguments, const Comparison& comparison) {
  const SearchArguments& search = arguments.search;
  const StructureArguments& structure = arguments.structure;
  v1::ClusterRequest request;
  comparison.Fill(arguments, request);
  request.set_choose_radius(structure.choose_radius);
  if (structure.min_size) request.set_min_size(*structure.min_size);
  if (search.id || search.text || search.vector) {
    RETURN_IF_ERROR(SetQuery(arguments, comparison.collection(), *request.mutable_of()));
  }
  request.set_summary_only(structure.hierarchy && !structure.report);
  request.set_with_text(structure.report || arguments.format != Format::kJsonLines);
  return request;
}

// Prints the members or the hierarchy, and then the summary.
class ClusterPrinter {
 public:
  ClusterPrinter(const Arguments& arguments, const Comparison& comparison)
      : format_(arguments.format),
        print_hierarchy_(arguments.structure.hierarchy),
        // A report replaces the table of all items.
        print_members_(!print_hierarchy_ &&
                       (!arguments.structure.report || format_ != Format::kTable)),
        text_columns_(comparison.ListTextColumns()),
        output_(format_, MakeHeader()) {}

  Status Print(const v1::ClusterResponse& reply) {
    if (reply.has_progress()) output_.progress().Show(reply.progress());
    if (print_hierarchy_) {
      for (const v1::Level& level : reply.summary().levels()) RETURN_IF_ERROR(Print(level));
    } else if (print_members_) {
      for (const v1::Member& member : reply.members()) RETURN_IF_ERROR(Print(member));
    }
    return OkStatus();
  }

  Status Finish(const v1::ClusterSummary& summary, bool chosen,
                const std::optional<std::string>& report) {
    const std::string graph = DescribeGraph(summary, chosen);
    std::string outcome = summary.levels().empty() ? FormatCount(summary.items(), "item") + "."
                                                   : DescribeOutcome(summary);
    if (report) outcome += fmt::format("\nWrote {}.", EscapeControls(*report));
    RETURN_IF_ERROR(output_.Finish(graph + "\n" + outcome));
    // The other formats have no footer, so chosen parameters are reported on standard error.
    if (chosen && format_ != Format::kTable) Warn(graph);
    return OkStatus();
  }

 private:
  Output::Row MakeHeader() const {
    if (print_hierarchy_) return {"k", "radius", "clusters", "outliers", "largest"};
    Output::Row header = {"id", "cluster", "outlier"};
    header.append_range(text_columns_);
    return header;
  }

  Status Print(const v1::Level& level) {
    return output_.Print(level, [&] {
      const std::string height = fmt::format("{}", GetParameterValue(level));
      output_.AddRow({level.has_k() ? height : "", level.has_k() ? "" : height,
                      std::to_string(level.clusters()), std::to_string(level.outliers()),
                      std::to_string(level.largest())});
    });
  }

  Status Print(const v1::Member& member) {
    if (format_ == Format::kJsonLines && (member.has_text() || !member.texts().empty())) {
      v1::Member without_text = member;
      without_text.clear_text();
      without_text.clear_texts();
      return Print(without_text);
    }
    return output_.Print(member, [&] {
      Output::Row row = {member.id(), std::to_string(member.cluster()),
                         member.outlier() ? "true" : "false"};
      for (const std::string& name : text_columns_)
        row.push_back(output_.TruncateCell(member.has_text() ? member.text()
                                                             : GetFieldText(member.texts(), name)));
      output_.AddRow(std::move(row));
    });
  }

  Format format_;
  bool print_hierarchy_;
  bool print_members_;
  Output::Row text_columns_;
  Output output_;
};

Status WriteFile(const std::string& path, std::string_view content, std::ios::openmode mode) {
  std::ofstream file(path, mode);
  if (file << content << std::flush) return OkStatus();
  return absl::ErrnoToStatus(errno, fmt::format("cannot write {}", path));
}

// Checks `path` before the clustering runs, without leaving a new file behind.
Status CheckWritable(const std::string& path) {
  std::error_code ignored;
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
  RETURN_IF_ERROR(WriteFile(path, "", std::ios::app));
  if (!existed) std::filesystem::remove(path, ignored);
  return OkStatus();
}

}  // namespace

Status RunCluster(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Comparison comparison, Comparison::Create(client, arguments));
  ASSIGN_OR_RETURN(const v1::ClusterRequest request, MakeRequest(arguments, comparison));
  const std::optional<std::string>& path = arguments.structure.report;
  if (path) RETURN_IF_ERROR(CheckWritable(*path));

  ClusterPrinter printer(arguments, comparison);
  ClusterReport report(comparison);
  v1::ClusterSummary summary;
  RETURN_IF_ERROR(client.Cluster(request, [&](const v1::ClusterResponse& reply) {
    ReportWarnings(reply.warnings());
    if (reply.has_summary()) summary = reply.summary();
    if (path) std::ranges::for_each(reply.members(), std::bind_front(&ClusterReport::Add, &report));
    return printer.Print(reply);
  }));
  const bool chosen = request.choose_radius() ||
                      (!request.has_k() && !request.has_radius() && !request.has_min_similarity());
  if (path) {
    RETURN_IF_ERROR(
        WriteFile(*path, report.RenderPage(request.filter(), summary, chosen), std::ios::trunc));
  }
  return printer.Finish(summary, chosen, path);
}

}  // namespace nearwell::cli
