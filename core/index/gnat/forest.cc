#include "core/index/gnat/forest.h"

#include <array>

#include "core/index/gnat/range_table.h"

namespace nearwell {
namespace {

// The range [first, end) of frontier entry ids for a subtree: one node, or the blocks of a leaf.
struct Subtree {
  uint32_t first;
  uint32_t end;
};

struct StoredNode {
  PageExtent extent;
  uint32_t centres_block;
};

// FrontierEntry::kRoot represents the whole forest, so node ids start after it.
constexpr uint32_t kFirstNode = FrontierEntry::kRoot + 1;

class Forest final : public Index {
 public:
  Forest(std::string_view name, ByteReader& reader)
      : name_(name), roots_(reader.GetArray<Subtree>()), nodes_(reader.GetArray<StoredNode>()) {
    for (auto remaining = reader.Get<uint32_t>(); remaining > 0 && reader.ok(); --remaining) {
      const std::string_view parameter = reader.GetString();
      parameters_.emplace_back(parameter, reader.Get<double>());
    }
  }

  Status Expand(const Expansion& expansion) const override {
    const auto add_subtree = [&](Subtree subtree, float priority, float bound) {
      for (uint32_t id = subtree.first; id < subtree.end; ++id) expansion.Add(priority, bound, id);
    };
    if (expansion.node.id == FrontierEntry::kRoot) {
      for (const Subtree root : roots_) add_subtree(root, 0, 0);
      return OkStatus();
    }
    const StoredNode& node = nodes_[expansion.node.id - kFirstNode];
    ASSIGN_OR_RETURN(const std::span<const Interval> centres,
                     expansion.ComputeCentreBounds(node.centres_block));
    ASSIGN_OR_RETURN(const PinnedSlice node_data,
                     expansion.file.Pin(node.extent, PageKind::kIndex, expansion.context.stats.io));
    std::array<float, kMaxArity> bounds;
    ComputeChildBounds(node_data.bytes().substr(centres.size() * sizeof(Subtree)), centres,
                       bounds.data());
    for (size_t i = 0; i < centres.size(); ++i) {
      add_subtree(AsSpan<Subtree>(node_data.bytes())[i], FloorToFloat(centres[i].lower),
                  std::max(bounds[i], expansion.node.bound));
    }
    return OkStatus();
  }

  std::string_view name() const override { return name_; }
  Parameters parameters() const override { return parameters_; }

 private:
  std::string_view name_;
  std::vector<Subtree> roots_;
  std::vector<StoredNode> nodes_;
  Parameters parameters_;
};

Subtree WriteSubtree(const GnatNode& node, const IndexInput& input, Layout& layout,
                     std::vector<StoredNode>& nodes) {
  const uint32_t first_block = layout.blocks();
  layout.AddBlocks(node.items, input.quantizer);
  if (node.is_leaf()) return {first_block, layout.blocks()};
  std::vector<Subtree> children;
  for (const GnatNode& child : node.children) {
    children.push_back(WriteSubtree(child, input, layout, nodes));
  }
  const auto id = static_cast<uint32_t>(kFirstNode + nodes.size());
  nodes.push_back({input.pages.Append(std::string(AsBytes(children)) + node.ranges), first_block});
  return {id, id + 1};
}

}  // namespace

Layout StoreForest(std::span<const GnatNode> trees, const Index::Parameters& parameters,
                   const IndexInput& input) {
  Layout layout;
  std::vector<Subtree> roots;
  std::vector<StoredNode> nodes;
  for (const GnatNode& tree : trees) roots.push_back(WriteSubtree(tree, input, layout, nodes));
  ByteWriter directory;
  directory.PutArray(roots);
  directory.PutArray(nodes);
  directory.Put(static_cast<uint32_t>(parameters.size()));
  for (const auto& [name, value] : parameters) {
    directory.PutArray(name);
    directory.Put(value);
  }
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenForest(const StoredIndex& stored,
                                                  std::string_view name) {
  ByteReader reader(stored.directory);
  auto forest = std::make_unique<Forest>(name, reader);
  RETURN_IF_ERROR(reader.Finish("GNAT"));
  return forest;
}

}  // namespace nearwell
