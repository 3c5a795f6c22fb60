#include "client/cli/cluster_report.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "client/cli/chart.h"
#include "client/cli/cluster_summary.h"
#include "client/cli/output.h"
#include "client/cli/text.h"

namespace nearwell::cli {
namespace {

constexpr size_t kMaxTextBytes = 100;

constexpr size_t kMaxClustersShown = 50;
constexpr size_t kMaxMembersShown = 10;
constexpr size_t kMaxOutliersShown = 100;

constexpr std::string_view kHtmlHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { font-size: 1.15rem; margin: 1.8rem 0 .4rem }
small, .note { opacity: .7 } summary { cursor: pointer }
.charts { display: grid; gap: 0 2rem; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)) }
svg { fill: currentColor; font-size: 13px; max-width: 36rem } .grid { stroke: #8884 }
polyline { fill: none; stroke: currentColor; stroke-width: 1.5 }
.s0 { color: #2b7bd6; fill: currentColor } .s1 { color: #d9730d; fill: currentColor }
.s2 { color: #1a9a6c; fill: currentColor }
table { border-collapse: collapse } th, td { padding: .3rem 1rem .3rem 0; text-align: right }
th, td { border-bottom: 1px solid #8884; vertical-align: top; white-space: nowrap }
.wide { text-align: left; white-space: normal; width: 100% }
ul { display: flex; flex-wrap: wrap; gap: .25rem; list-style: none; margin: 0; padding: 0 }
li { background: #8882; border-radius: .3rem; padding: 0 .45rem }
.records { width: 100%; table-layout: fixed; font-size: .9rem }
.records th, .records td { text-align: left; white-space: normal; border: 0; padding: .1rem .4rem }
.records th { opacity: .7; font-weight: 600 } .differs { background: #d9730d18 }
mark { background: #d9730d55; color: inherit; border-radius: .2rem }
</style>
)";

std::string EscapeHtml(std::string_view text) {
  return absl::StrReplaceAll(EscapeControls(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::vector<std::string> SplitWords(const std::string& text) { return absl::StrSplit(text, ' '); }

// Marks the words of `text` that some other of `texts` lacks. An empty text is a missing value.
std::string MarkDifferences(const std::string& text, std::span<const std::string> texts) {
  std::vector<std::string> words = SplitWords(text);
  for (std::string& word : words) {
    const bool is_shared = std::ranges::all_of(texts, [&](const std::string& other) {
      return other.empty() || std::ranges::contains(SplitWords(other), word);
    });
    word = is_shared ? EscapeHtml(word) : fmt::format("<mark>{}</mark>", EscapeHtml(word));
  }
  return fmt::to_string(fmt::join(words, " "));
}

std::string DescribeComparison(const v1::Collection& collection) {
  if (collection.fields().empty()) return "Metric " + GetName(collection.metric());
  std::vector<std::string> fields;
  for (const v1::FieldDescription& field : collection.fields())
    fields.push_back(fmt::format("{} ({})", EscapeHtml(field.name()), GetName(field.metric())));
  return fmt::format("Fields {}", fmt::join(fields, ", "));
}

std::string RenderHierarchyChart(const v1::ClusterSummary& summary) {
  std::vector<Series> series = {{"clusters", {}}, {"outliers", {}}, {"largest cluster", {}}};
  for (const v1::Level& level : summary.levels()) {
    series[0].points.push_back({GetParameterValue(level), static_cast<double>(level.clusters())});
    series[1].points.push_back({GetParameterValue(level), static_cast<double>(level.outliers())});
    series[2].points.push_back({GetParameterValue(level), static_cast<double>(level.largest())});
  }
  return RenderCountChart(series, GetParameterName(summary.levels(0)));
}

std::string RenderLevelTable(const v1::ClusterSummary& summary) {
  std::string table = fmt::format("<table><tr><th>{}<th>clusters<th>outliers<th>largest\n",
                                  GetParameterName(summary.levels(0)));
  for (const v1::Level& level : summary.levels()) {
    table += fmt::format("<tr><td>{}<td>{}<td>{}<td>{}\n", GetParameterValue(level),
                         level.clusters(), level.outliers(), level.largest());
  }
  return table + "</table>";
}

}  // namespace

void ClusterReport::Add(const v1::Member& member) {
  if (member.outlier()) return outliers_.Add(member, kMaxOutliersShown);
  cluster_sizes_.resize(member.cluster() + 1);
  ++cluster_sizes_.back();
  if (cluster_sizes_.size() > kMaxClustersShown) return;
  cluster_samples_.resize(cluster_sizes_.size());
  cluster_samples_.back().Add(member, kMaxMembersShown);
}

void ClusterReport::Sample::Add(const v1::Member& member, size_t max_size) {
  if (++seen_count <= max_size) {
    members.push_back(member);
  } else if (const uint64_t index = random() % seen_count; index < max_size) {
    members[index] = member;
  }
}

std::string ClusterReport::Sample::RenderList() const {
  std::string list = "<ul>";
  for (const v1::Member& member : members) {
    list += member.has_text() ? fmt::format("<li><bdi>{}</bdi> <small><bdi>{}</bdi></small>",
                                            EscapeHtml(TruncateUtf8(member.text(), kMaxTextBytes)),
                                            EscapeHtml(member.id()))
                              : fmt::format("<li><bdi>{}</bdi>", EscapeHtml(member.id()));
  }
  if (seen_count > members.size())
    list += fmt::format("<li class=note>and {} more", seen_count - members.size());
  return list + "</ul>";
}

std::string ClusterReport::Sample::RenderRecords(std::span<const std::string> fields,
                                                 bool marks_differences) const {
  std::string header = "<table class=records><tr><th>id";
  std::vector<std::string> rows;
  for (const v1::Member& member : members)
    rows.push_back(fmt::format("\n<tr><td><bdi>{}</bdi>", EscapeHtml(member.id())));
  for (const std::string& field : fields) {
    header += "<th>" + EscapeHtml(field);
    std::vector<std::string> texts;
    for (const v1::Member& member : members)
      texts.push_back(TruncateUtf8(GetFieldText(member.texts(), field), 2 * kMaxTextBytes));
    const bool differs =
        marks_differences && std::ranges::adjacent_find(texts, std::not_equal_to()) != texts.end();
    for (const auto& [row, text] : std::views::zip(rows, texts)) {
      row += differs ? fmt::format("<td class=differs><bdi>{}</bdi>", MarkDifferences(text, texts))
                     : fmt::format("<td><bdi>{}</bdi>", EscapeHtml(text));
    }
  }
  const uint64_t omitted_count = seen_count - members.size();
  return fmt::format(
      "{}{}</table>{}", header, fmt::join(rows, ""),
      omitted_count > 0 ? fmt::format("<small>and {} more</small>", omitted_count) : "");
}

std::string ClusterReport::RenderSample(const Sample& sample, bool is_cluster) const {
  return comparison_.has_several_fields()
             ? sample.RenderRecords(comparison_.ListTextColumns(), is_cluster)
             : sample.RenderList();
}

std::string ClusterReport::RenderSizeChart() const {
  if (cluster_sizes_.empty()) return "<p>There are no clusters.";
  // Only the endpoints of each run of equal sizes are plotted, which yields the same curve.
  Series series = {"items", {}};
  for (size_t i = 0; i < cluster_sizes_.size(); ++i) {
    if (i > 0 && i + 1 < cluster_sizes_.size() && cluster_sizes_[i - 1] == cluster_sizes_[i + 1])
      continue;
    series.points.push_back({static_cast<double>(i), static_cast<double>(cluster_sizes_[i])});
  }
  return RenderCountChart({series}, "cluster");
}

std::string ClusterReport::RenderClusterTable() const {
  if (cluster_samples_.empty()) return "<p>There are none.";
  std::string table = "<table><tr><th>cluster<th>items<th class=wide>sample members\n";
  for (size_t i = 0; i < cluster_samples_.size(); ++i) {
    table += fmt::format("<tr><td>{}<td>{}<td class=wide>{}\n", i, cluster_sizes_[i],
                         RenderSample(cluster_samples_[i], /*is_cluster=*/true));
  }
  return table + "</table>";
}

std::string ClusterReport::RenderPage(const std::string& filter, const v1::ClusterSummary& summary,
                                      bool auto_selected) const {
  const v1::Collection& collection = comparison_.collection();
  return fmt::format(
      R"({head}<title>Clusters of {name}</title>
<h1>Clusters of {name}</h1>
<p class=note>{metric}. {filter}{graph}
<p>{outcome}
<div class=charts>
<section><h2>Hierarchy</h2>{hierarchy}<details><summary>As a table</summary>{levels}</details></section>
<section><h2>Cluster sizes</h2>{sizes}</section>
</div>
<h2>{which}</h2>{clusters}
<h2>Outliers</h2><p class=note>Items in components of fewer than {min_size}.</p>{outliers}
</html>
)",
      fmt::arg("head", kHtmlHead), fmt::arg("name", EscapeHtml(collection.collection())),
      fmt::arg("metric", DescribeComparison(collection)),
      fmt::arg("filter", filter.empty() ? "" : fmt::format("Only where {}. ", EscapeHtml(filter))),
      fmt::arg("graph", DescribeGraph(summary, auto_selected)),
      fmt::arg("outcome", DescribeOutcome(summary)),
      fmt::arg("hierarchy", RenderHierarchyChart(summary)),
      fmt::arg("levels", RenderLevelTable(summary)), fmt::arg("sizes", RenderSizeChart()),
      fmt::arg("which", cluster_sizes_.size() > kMaxClustersShown
                            ? fmt::format("The {} largest clusters", kMaxClustersShown)
                            : "Clusters"),
      fmt::arg("clusters", RenderClusterTable()), fmt::arg("min_size", summary.min_size()),
      fmt::arg("outliers", outliers_.seen_count == 0
                               ? "<p>There are none."
                               : RenderSample(outliers_, /*is_cluster=*/false)));
}

}  // namespace nearwell::cli
