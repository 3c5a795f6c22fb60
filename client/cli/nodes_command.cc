// nodes.
#include "client/cli/commands.h"

namespace nearwell::cli {

Status RunNodes(const Client& client, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::vector<v1::Node> nodes, client.ListNodes(arguments.collection));
  Output output(arguments.format, {"address", "state", "version", "assigned_shards", "warm_shards",
                                   "led_collections", "lag", "shards"});
  // An unreachable node has no counts.
  const auto format_count = [](bool is_set, uint64_t count) {
    return is_set ? std::to_string(count) : "";
  };
  for (const v1::Node& node : nodes) {
    RETURN_IF_ERROR(output.Print(node, [&] {
      output.AddRow({node.address(), node.state(), node.version(),
                     format_count(node.has_assigned_shards(), node.assigned_shards()),
                     format_count(node.has_warm_shards(), node.warm_shards()),
                     format_count(node.has_led_collections(), node.led_collections()),
                     format_count(node.has_lag(), node.lag()),
                     fmt::to_string(fmt::join(node.shards(), " "))});
    }));
  }
  return output.Finish();
}

}  // namespace nearwell::cli
