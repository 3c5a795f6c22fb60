// Adds a proximity graph to the index that `auto` would choose. Approximate kNN searches walk the
// graph, and all others use that index.
#include "core/index/graph/graph.h"
#include "core/space/vector/euclidean_quantizer.h"

namespace nearwell {

extern const IndexType kGraphIndex;

namespace {

// A walk would examine a smaller segment whole.
constexpr size_t kMinGraphSize = 256;

const GraphType& GetGraphType(const Quantizer& quantizer) {
  return QuantizerIs<EuclideanQuantizer>(quantizer) ? kCodedGraph : kPlainGraph;
}

class GraphIndex final : public Index {
 public:
  GraphIndex(std::unique_ptr<const Index> exact_index, std::unique_ptr<const Graph> graph)
      : exact_index_(std::move(exact_index)), graph_(std::move(graph)) {}

  Status Expand(const Expansion& expansion) const override {
    return exact_index_->Expand(expansion);
  }
  bool has_graph() const override { return graph_ != nullptr; }
  Status Traverse(const Traversal& traversal) const override { return graph_->Traverse(traversal); }

  bool ranks_entries() const override { return has_graph(); }
  bool shares_reads() const override { return exact_index_->shares_reads(); }
  bool stores_distances() const override { return exact_index_->stores_distances(); }
  size_t cache_bytes_per_item() const override { return exact_index_->cache_bytes_per_item(); }
  std::string_view name() const override { return kGraphIndex.name; }
  Parameters parameters() const override { return exact_index_->parameters(); }

 private:
  std::unique_ptr<const Index> exact_index_;
  std::unique_ptr<const Graph> graph_;
};

StatusOr<Layout> BuildIndex(const IndexInput& input) {
  ASSIGN_OR_RETURN(const IndexType* const exact_type, SelectFastestIndex(input));
  ASSIGN_OR_RETURN(Layout layout, exact_type->build(input));
  ByteWriter directory;
  directory.PutArray(exact_type->name);
  directory.PutArray(layout.directory);
  if (input.objects.size() >= kMinGraphSize) {
    const std::vector<std::string_view> objects = Select(input.objects, layout.order);
    RETURN_IF_ERROR(
        GetGraphType(input.quantizer)
            .write({objects, input.quantizer, input.options, input.task, input.pages}, directory));
  }
  layout.directory = directory.Finish();
  return layout;
}

StatusOr<std::unique_ptr<const Index>> OpenIndex(const StoredIndex& stored) {
  ByteReader reader(stored.directory);
  const IndexType* const exact_type = FindIndexType(reader.GetString());
  if (exact_type == nullptr || exact_type == &kGraphIndex ||
      !exact_type->supports(stored.quantizer))
    return MalformedError("graph index");
  StoredIndex stored_exact = stored;
  stored_exact.directory = reader.GetString();
  ASSIGN_OR_RETURN(std::unique_ptr<const Index> exact_index, exact_type->open(stored_exact));
  std::unique_ptr<const Graph> graph;
  if (stored.slot_count >= kMinGraphSize) {
    ASSIGN_OR_RETURN(graph, GetGraphType(stored.quantizer).open(reader, stored));
  }
  RETURN_IF_ERROR(reader.Finish("graph index"));
  return std::make_unique<GraphIndex>(std::move(exact_index), std::move(graph));
}

}  // namespace

const IndexType kGraphIndex = {.name = "graph",
                               .options = {},
                               .supports = AnyQuantizer,
                               .build = BuildIndex,
                               .open = OpenIndex,
                               .supports_non_metric = QuantizerIs<EuclideanQuantizer>};

}  // namespace nearwell
