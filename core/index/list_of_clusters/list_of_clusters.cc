// The List of Clusters of Chávez and Navarro.
//
// Each zone is a centre and its nearest items among those not assigned to earlier zones. An item
// therefore lies within its zone's covering radius, and at or beyond the clearance of every earlier
// centre. The centres fill the first blocks, and the zones' members follow in list order.
#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "core/index/index_type.h"
#include "core/index/list_of_clusters/zones.h"

namespace nearwell {

extern const IndexType kListOfClustersIndex;

namespace {

constexpr std::array<std::string_view, 2> kCentreChoices = {"random", "farthest"};
constexpr OptionSpec kCentresOption = {
    .name = "centres", .type = OptionSpec::Type::kChoice, .choices = kCentreChoices};
constexpr OptionSpec kZoneSizeOption = {.name = "zone_size", .min_value = 2, .max_value = 1 << 20};
constexpr std::array kOptions = {kCentresOption, kZoneSizeOption};

// A build computes item_count * zone_count / 2 distances. The zone size is increased to stay within
// this limit.
constexpr double kMaxDistances = 1e9;

struct Zone {
  double covering_radius;
  double clearance;
  uint32_t first_block;
  uint32_t end_block;
};

// Node kFirstZone + i is zone i, with its centre.
constexpr uint32_t kFirstZone = FrontierEntry::kRoot + 1;

struct ZoneList {
  std::vector<Zone> zones;
  uint32_t zone_size;
  uint32_t centres_per_block;
  Column summaries;  // One per zone; empty if the object type does not support addition.
};

class ListOfClusters final : public Index {
 public:
  explicit ListOfClusters(ZoneList list) : list_(std::move(list)) {
    for (const Zone& zone : list_.zones)
      max_covering_radius_ = std::max(max_covering_radius_, zone.covering_radius);
  }

  Status Expand(const Expansion& expansion) const override {
    if (expansion.node.id != FrontierEntry::kRoot) {
      return ExpandZone(expansion, expansion.node.id - kFirstZone);
    }
    const Ranking ranking =
        expansion.params.quota == kUnlimited ? Ranking::kDistance : expansion.params.ranking;
    const bool by_summary = ranking == Ranking::kDefault || ranking == Ranking::kSummary;
    return by_summary && list_.summaries.pages() > 0 ? RankSummaries(expansion)
                                                     : RankCentres(expansion, ranking);
  }

  bool shares_reads() const override { return true; }
  std::string_view name() const override { return kListOfClustersIndex.name; }
  Parameters parameters() const override {
    return {{"zones", list_.zones.size()}, {"zone_size", list_.zone_size}};
  }

 private:
  Status RankCentres(const Expansion& expansion, Ranking ranking) const {
    double later_zones_bound = 0;
    auto zone = list_.zones.begin();
    for (uint32_t block = 0; zone != list_.zones.end() && later_zones_bound <= expansion.cutoff();
         ++block) {
      ASSIGN_OR_RETURN(const std::span<const Interval> centres,
                       expansion.ComputeCentreBounds(block));
      for (const Interval& centre : centres) {
        const float bound = FloorToFloat(
            std::max(later_zones_bound, SubtractWithSlack(centre.lower, zone->covering_radius)));
        const auto priority =
            static_cast<float>(ComputePriority(ranking, centre.lower, zone->covering_radius));
        for (uint32_t zone_block = zone->first_block; zone_block < zone->end_block; ++zone_block) {
          expansion.Add(priority, bound, zone_block);
        }
        later_zones_bound =
            std::max(later_zones_bound, SubtractWithSlack(zone->clearance, centre.upper));
        ++zone;
      }
    }
    return OkStatus();
  }

  double ComputePriority(Ranking ranking, double distance, double radius) const {
    switch (ranking) {
      case Ranking::kRadius:
        return radius;
      case Ranking::kUpperBound:
        return distance + radius;
      case Ranking::kLowerBound:
        return distance - radius;
      case Ranking::kDynamicBeta:
        return radius < max_covering_radius_
                   ? (distance - radius) / (1 - radius / max_covering_radius_)
                   : kInfinity;
      default:
        return distance;
    }
  }

  // Ranks zones by distance to their summaries instead of their centres. This gives no lower bound.
  Status RankSummaries(const Expansion& expansion) const {
    RETURN_IF_ERROR(expansion.ConsumeQuota(list_.zones.size()));
    for (uint32_t zone = 0; zone < list_.zones.size(); ++zone) {
      ASSIGN_OR_RETURN(const PinnedSlice summary,
                       list_.summaries.Get(zone, expansion.context.stats.io));
      expansion.Add(static_cast<float>(expansion.scorer.DistanceToSummary(expansion.context.query,
                                                                          summary.bytes())),
                    0, kFirstZone + zone);
    }
    return OkStatus();
  }

  Status ExpandZone(const Expansion& expansion, uint32_t zone) const {
    for (uint32_t block = list_.zones[zone].first_block; block < list_.zones[zone].end_block;
         ++block) {
      expansion.Add(expansion.node.priority, 0, block);
    }
    return expansion.scanner.ScanItem(expansion.node.segment, zone / list_.centres_per_block,
                                      zone % list_.centres_per_block, expansion.context);
  }

  ZoneList list_;
  double max_covering_radius_ = 0;
};

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  const auto item_count = static_cast<double>(input.objects.size());
  const auto zone_size = static_cast<uint32_t>(std::ceil(std::max(
      kZoneSizeOption.GetNumber(input.options)
          .value_or(std::min(1 + 2 * std::sqrt(item_count), input.quantizer.block_slots() / 4.0)),
      item_count * item_count / 2 / kMaxDistances)));
  const bool random_centres = kCentresOption.GetText(input.options) == "random";

  ASSIGN_OR_RETURN(std::vector<ZoneItems> zone_items,
                   PartitionIntoZones(input, zone_size, random_centres));

  auto centres =
      zone_items | std::views::transform(&ZoneItems::centre) | std::ranges::to<std::vector>();
  Layout layout;
  layout.AddBlocks(centres, input.quantizer);
  std::vector<Zone> zones;
  for (const ZoneItems& zone : zone_items) {
    const uint32_t first_block = layout.blocks();
    layout.AddBlocks(zone.members, input.quantizer);
    zones.push_back({zone.covering_radius, zone.clearance, first_block, layout.blocks()});
  }
  ByteWriter directory;
  directory.Put(zone_size);
  directory.PutArray(zones);
  std::vector<std::string> summaries(zones.size());
  RETURN_IF_ERROR(input.task.ForEachSlice(zones.size(), 1, [&](size_t i, size_t /*end*/) {
    zone_items[i].members.push_back(centres[i]);
    summaries[i] = input.quantizer.Summarise(Select(input.objects, zone_items[i].members));
  }));
  Column::Write(std::vector<std::string_view>(std::from_range, summaries), input.pages, directory);
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  ByteReader reader(stored.directory);
  ZoneList list;
  list.zone_size = reader.Get<uint32_t>();
  list.zones = reader.GetArray<Zone>();
  list.centres_per_block = stored.quantizer.block_slots();
  ASSIGN_OR_RETURN(list.summaries, Column::Open(reader, static_cast<uint32_t>(list.zones.size()),
                                                stored.file, PageKind::kIndex));

  RETURN_IF_ERROR(reader.Finish("list of clusters"));
  return std::make_unique<ListOfClusters>(std::move(list));
}

}  // namespace

const IndexType kListOfClustersIndex = {.name = "list_of_clusters",
                                        .options = kOptions,
                                        .supports = AnyQuantizer,
                                        .build = BuildIndex,
                                        .open = OpenIndex};

}  // namespace nearwell
