import { type Attribute, type Collection, Nearwell, type Segment } from "../api/messages.ts";
import { useUnary } from "../api/queries.ts";
import {
  createCountColumn,
  Figures,
  Section,
  Table,
  type TableColumn,
} from "../components/layout.tsx";
import { EmptyState, QueryResult } from "../components/status.tsx";
import { MissingValue, StoredText } from "../components/values.tsx";
import {
  type Field,
  formatIndex,
  formatMetric,
  getFieldLabel,
  getFields,
} from "../model/fields.ts";
import { formatBytes, formatNumber, formatSettings, truncateText } from "../model/format.ts";
import { formatHref } from "../route.ts";

/** The server lists no more attributes than this. */
const MAX_ATTRIBUTES = 1024;

const FIELD_COLUMNS: TableColumn<Field>[] = [
  { header: "Name", className: "id-cell", renderCell: getFieldLabel },
  { header: "Object", renderCell: (field) => field.objectField },
  { header: "Metric", renderCell: (field) => formatMetric(field.metric) },
  { header: "Index", renderCell: (field) => formatIndex(field.index) },
  {
    header: "Options",
    className: "code",
    renderCell: (field) => truncateText(formatSettings(field.options), 400) || <MissingValue />,
  },
  {
    header: "Dimension",
    className: "number",
    renderCell: (field) => field.dimension || <MissingValue />,
  },
  createCountColumn("Items", (field) => field.items ?? 0),
];

function formatSegmentIndexes(segment: Segment): string {
  const indexes = segment.fields.length > 0 ? segment.fields : [{ ...segment, name: "" }];
  const lines = indexes.map(({ name, index, parameters }) =>
    [name && `${name}:`, formatIndex(index), formatSettings(parameters)].join(" ").trim(),
  );
  return lines.join("\n");
}

const SEGMENT_COLUMNS: TableColumn<Segment>[] = [
  { header: "Index", className: "code multiline", renderCell: formatSegmentIndexes },
  createCountColumn("Items", (row) => row.items),
  createCountColumn("Deleted", (row) => row.deletedItems),
  { header: "Size", className: "number", renderCell: (row) => formatBytes(row.bytes) },
  { header: "Index size", className: "number", renderCell: (row) => formatBytes(row.indexBytes) },
];

function AttributeTable({ collection: { collection, attributes } }: { collection: Collection }) {
  if (attributes.length === 0) return <EmptyState title="No item has attributes" />;
  const columns: TableColumn<Attribute>[] = [
    {
      header: "Name",
      renderCell: ({ name }) => (
        <a className="item-link" href={formatHref({ collection, filter: `${name} IS NOT NULL` })}>
          <StoredText text={name} maxLength={120} />
        </a>
      ),
    },
    {
      header: "Types",
      renderCell: ({ types }) => (
        <span className="tags">
          {Object.entries(types)
            .sort()
            .map(([type, count]) => (
              <span key={type} className="tag">
                <strong>{type}</strong> {formatNumber(count)}
              </span>
            ))}
        </span>
      ),
    },
    createCountColumn("Items", ({ items }) => items),
  ];
  return (
    <>
      <Table label="Attributes" rows={attributes} columns={columns} />
      {attributes.length >= MAX_ATTRIBUTES && (
        <p className="card-footer muted">
          Only the first {formatNumber(MAX_ATTRIBUTES)} attributes are listed.
        </p>
      )}
    </>
  );
}

export function SchemaView({ collection }: { collection: Collection }) {
  const request = { collection: collection.collection, withAttributes: true };
  const description = useUnary(Nearwell.method.getCollection, request);
  const { segments, shards, replicas } = collection;
  return (
    <>
      <Section title="Fields">
        <Table label="Fields" rows={getFields(collection)} columns={FIELD_COLUMNS} />
      </Section>
      <Section title="Attributes">
        <QueryResult query={description} label="Counting attributes">
          {(reply) => <AttributeTable collection={reply} />}
        </QueryResult>
      </Section>
      <Section title="Storage">
        <Figures
          entries={{
            Segments: formatNumber(segments.length),
            Size: formatBytes(segments.reduce((sum, segment) => sum + segment.bytes, 0n)),
            "Items not yet indexed": formatNumber(collection.unindexedItems),
            ...(shards > 0 && { Shards: formatNumber(shards), Replicas: formatNumber(replicas) }),
          }}
        />
        {segments.length > 0 && (
          <Table label="Segments" rows={segments} columns={SEGMENT_COLUMNS} />
        )}
      </Section>
    </>
  );
}
