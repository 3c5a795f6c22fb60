// Without a k, there may be too many pairs to list. The Suitor algorithm of Manne and Halappanavar
// gives the same greedy matching from short lists: each item proposes to its nearest neighbour that
// has no nearer suitor, and a displaced suitor proposes again.
#include "core/cluster/one_to_one.h"

#include <algorithm>

#include "core/cluster/graph.h"
#include "core/cluster/join.h"

namespace nearwell {
namespace {

struct MatchedPair {
  double distance;
  Node a;
  Node b;
};

// Returns each live node's rank in the order of ids.
StatusOr<std::vector<uint32_t>> RankById(const ItemOrdinalMap& items) {
  std::vector<std::pair<std::string, Node>> ids;
  IoCounters io;
  for (const Node node : items.ListLiveNodes()) {
    ASSIGN_OR_RETURN(const PinnedSlice id, items.snapshot().ReadId(items.ToItemRef(node), io));
    ids.emplace_back(id.bytes(), node);
  }
  std::ranges::sort(ids);
  std::vector<uint32_t> ranks(items.size());
  for (uint32_t rank = 0; const Node node : std::views::values(ids)) ranks[node] = rank++;
  return ranks;
}

class SuitorMatcher {
 public:
  static constexpr size_t kMinListSize = 8;

  SuitorMatcher(const ItemOrdinalMap& items, const ItemOrdinalMap& others, bool is_self_join,
                std::span<const uint32_t> ranks)
      : items_(items),
        others_(others),
        is_self_join_(is_self_join),
        ranks_(ranks),
        proposers_(items.size()),
        suitors_(others.size(), {kInfinity, kNoNode}) {}

  StatusOr<std::vector<MatchedPair>> Run(double radius, const TaskContext& task) && {
    pending_ = items_.ListLiveNodes();
    // Without a radius, any neighbour beyond an item's match is far away and slow to find.
    for (size_t k = radius < kInfinity ? kMinListSize : 1; !pending_.empty();) {
      std::vector<Node> queries = std::exchange(pending_, {});
      // Where proposers compete for the same targets, few in this order displace an earlier one.
      std::ranges::sort(queries, {}, [&](Node node) {
        return std::pair(proposers_[node].frontier, ranks_[node]);
      });
      constexpr size_t kMaxListedCount = size_t{1} << 18;
      max_list_size_ = std::max(kMinListSize, kMaxListedCount / queries.size());
      const SearchParams params = {
          static_cast<uint32_t>(std::min<size_t>(k + (is_self_join_ ? 1 : 0), kUnlimited - 1)),
          radius};
      RETURN_IF_ERROR(FindNeighbours(items_, queries, ExcludeTaken(queries), params, task,
                                     [&](Node node, std::span<const Hit> hits) {
                                       RefillList(node, hits, hits.size() == params.k);
                                       Propose(node);
                                       return OkStatus();
                                     }));
      if (4 * pending_.size() > queries.size()) k = std::min<size_t>(4 * k, kUnlimited);
    }
    std::vector<MatchedPair> pairs;
    for (Node b = 0; b < suitors_.size(); ++b) {
      const auto [distance, a] = suitors_[b];
      if (a != kNoNode && (!is_self_join_ || ranks_[a] < ranks_[b]))
        pairs.push_back({distance, a, b});
    }
    return pairs;
  }

 private:
  struct Proposer {
    std::vector<Neighbour> list;   // The neighbours still to try, farthest first.
    double frontier = -kInfinity;  // No neighbour beyond the list is nearer than this.
    bool has_more = false;
  };

  // Leaves out the targets that would refuse all of `queries`.
  ItemOrdinalMap ExcludeTaken(std::span<const Node> queries) const {
    double frontier = kInfinity;
    for (const Node node : queries) frontier = std::min(frontier, proposers_[node].frontier);
    std::vector<Node> taken;
    for (Node node = 0; node < suitors_.size(); ++node) {
      if (suitors_[node].distance < frontier) taken.push_back(node);
    }
    return others_.ExcludeNodes(taken);
  }

  bool WouldAccept(Neighbour target, Node proposer) const {
    const Neighbour suitor = suitors_[target.node];
    return target.distance < suitor.distance ||
           (target.distance == suitor.distance && ranks_[proposer] < ranks_[suitor.node]);
  }

  void RefillList(Node node, std::span<const Hit> hits, bool is_truncated) {
    Proposer& proposer = proposers_[node];
    proposer.has_more = is_truncated;
    proposer.list.shrink_to_fit();
    for (const Hit& hit : hits) {
      const Neighbour target = {hit.distance, others_.ToNode(hit.item)};
      proposer.frontier = hit.distance;
      if ((is_self_join_ && target.node == node) || !WouldAccept(target, node)) continue;
      if (proposer.list.size() == max_list_size_) {
        proposer.has_more = true;
        break;
      }
      proposer.list.push_back(target);
    }
    std::ranges::reverse(proposer.list);
  }

  void Propose(Node node) {
    while (node != kNoNode) {
      Proposer& proposer = proposers_[node];
      if (proposer.list.empty()) {
        if (proposer.has_more) pending_.push_back(node);
        return;
      }
      const Neighbour target = proposer.list.back();
      proposer.list.pop_back();
      if (WouldAccept(target, node))
        node = std::exchange(suitors_[target.node], {target.distance, node}).node;
    }
  }

  const ItemOrdinalMap& items_;
  const ItemOrdinalMap& others_;
  const bool is_self_join_;
  std::span<const uint32_t> ranks_;
  size_t max_list_size_ = kMinListSize;
  std::vector<Proposer> proposers_;  // Indexed by the nodes of `items_`.
  std::vector<Neighbour> suitors_;   // Indexed by the nodes of `others_`.
  std::vector<Node> pending_;        // The proposers that have exhausted their lists.
};

// Returns all pairs of a join with a k.
StatusOr<std::vector<MatchedPair>> ListPairs(const ItemOrdinalMap& items,
                                             const ItemOrdinalMap* others, SearchParams params,
                                             MemoryReservation& memory, const TaskContext& task) {
  std::vector<MatchedPair> pairs;
  const size_t base_bytes = memory.bytes();
  const ItemOrdinalMap& targets = others != nullptr ? *others : items;
  const auto add_pair = [&](ItemRef a, const Hit& b) {
    pairs.push_back({b.distance, items.ToNode(a), targets.ToNode(b.item)});
    return memory.GrowTo(base_bytes + pairs.capacity() * sizeof(MatchedPair));
  };
  RETURN_IF_ERROR(others != nullptr ? Join(items, *others, params, task, add_pair)
                                    : SelfJoin(items, params, task, add_pair));
  return pairs;
}

}  // namespace

Status JoinOneToOne(const ItemOrdinalMap& items, const ItemOrdinalMap* others, SearchParams params,
                    MemoryReservation& memory, const TaskContext& task, PairVisitor visit) {
  constexpr size_t kBytesPerItem = 96 + SuitorMatcher::kMinListSize * sizeof(Neighbour);
  constexpr size_t kBytesPerTarget = 64;
  const bool is_self_join = others == nullptr;
  const ItemOrdinalMap& targets = is_self_join ? items : *others;
  RETURN_IF_ERROR(memory.GrowTo(items.size() * kBytesPerItem + targets.size() * kBytesPerTarget));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> a_ranks, RankById(items));
  ASSIGN_OR_RETURN(const std::vector<uint32_t> b_ranks, RankById(targets));
  std::vector<MatchedPair> pairs;
  if (params.k != kUnlimited) {
    ASSIGN_OR_RETURN(pairs, ListPairs(items, others, params, memory, task));
  } else {
    RETURN_IF_ERROR(task.BeginStage("joining"));
    ASSIGN_OR_RETURN(const ItemOrdinalMap proposers, items.ExcludeBlanks(task));
    ASSIGN_OR_RETURN(const ItemOrdinalMap candidates, targets.ExcludeBlanks(task));
    ASSIGN_OR_RETURN(
        pairs,
        SuitorMatcher(proposers, candidates, is_self_join, a_ranks).Run(params.radius, task));
  }
  for (MatchedPair& pair : pairs) {
    if (is_self_join && a_ranks[pair.b] < a_ranks[pair.a]) std::swap(pair.a, pair.b);
  }
  std::ranges::sort(pairs, {}, [&](const MatchedPair& pair) {
    return std::tuple(pair.distance, a_ranks[pair.a], b_ranks[pair.b]);
  });
  Bitmap taken_items(items.size());
  Bitmap taken_others(targets.size());
  Bitmap& taken_targets = is_self_join ? taken_items : taken_others;
  for (const auto& [distance, a, b] : pairs) {
    if (taken_items.Contains(a) || taken_targets.Contains(b)) continue;
    taken_items.Insert(a);
    taken_targets.Insert(b);
    RETURN_IF_ERROR(visit(items.ToItemRef(a), {distance, targets.ToItemRef(b)}));
  }
  return OkStatus();
}

}  // namespace nearwell
