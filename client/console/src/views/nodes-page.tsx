import { Nearwell, type Node } from "../api/messages.ts";
import { POLL_INTERVAL_MS, useHealth, useUnary } from "../api/queries.ts";
import {
  createCountColumn,
  Figures,
  Section,
  Table,
  type TableColumn,
} from "../components/layout.tsx";
import { QueryResult, StatusBadge } from "../components/status.tsx";
import { MissingValue } from "../components/values.tsx";

function StateBadge({ state }: { state: string | undefined }) {
  if (state === undefined) return <MissingValue />;
  const tone = state === "serving" ? "good" : state === "draining" ? "warning" : "error";
  return <StatusBadge tone={tone}>{state}</StatusBadge>;
}

const COLUMNS: TableColumn<Node>[] = [
  { header: "Address", className: "code", renderCell: (node) => node.address },
  { header: "State", renderCell: (node) => <StateBadge state={node.state} /> },
  { header: "Version", renderCell: (node) => node.version || <MissingValue /> },
  createCountColumn("Assigned shards", (node) => node.assignedShards),
  createCountColumn("Warm shards", (node) => node.warmShards),
  createCountColumn("Led collections", (node) => node.ledCollections),
  createCountColumn("Lag", (node) => node.lag),
];

export function NodesPage() {
  const health = useHealth();
  const nodes = useUnary(Nearwell.method.listNodes, {}, { refetchInterval: POLL_INTERVAL_MS });
  return (
    <>
      <h1>Nodes</h1>
      <Section title="Health" description="The node that serves this page.">
        <Figures
          entries={{
            Reads: <StateBadge state={health?.reads} />,
            Writes: <StateBadge state={health?.writes} />,
          }}
        />
      </Section>
      <Section
        title="Members"
        description="Lag is the most log entries that a node has yet to apply to one collection."
      >
        <QueryResult query={nodes}>
          {(reply) => <Table label="Nodes" rows={reply.nodes} columns={COLUMNS} />}
        </QueryResult>
      </Section>
    </>
  );
}
