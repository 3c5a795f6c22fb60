import type { Collection } from "../api/messages.ts";
import { useCollections } from "../api/queries.ts";
import { Form, Input, SubmitButton } from "../components/form.tsx";
import { createCountColumn, Section, Table, type TableColumn } from "../components/layout.tsx";
import { usePage } from "../components/pager.tsx";
import { EmptyState, QueryResult, StatusBadge } from "../components/status.tsx";
import { formatMetric, getFieldLabel, getFields } from "../model/fields.ts";
import { formatCount } from "../model/format.ts";
import { formatHref, useParams } from "../route.ts";

const PAGE_SIZE = 50;

export function FieldTags({ collection }: { collection: Collection }) {
  if (collection.error !== undefined) {
    return <StatusBadge tone="error">{collection.error}</StatusBadge>;
  }
  return (
    <span className="tags">
      {getFields(collection).map((field) => (
        <span key={field.name} className="tag">
          <strong>{getFieldLabel(field)}</strong> {formatMetric(field.metric)}
          {field.dimension > 0 && ` · ${field.dimension}`}
        </span>
      ))}
    </span>
  );
}

const COLUMNS: TableColumn<Collection>[] = [
  {
    header: "Name",
    renderCell: ({ collection }) => (
      <a className="item-link" href={formatHref({ collection })}>
        {collection}
      </a>
    ),
  },
  { header: "Fields", renderCell: (collection) => <FieldTags collection={collection} /> },
  createCountColumn("Items", ({ items }) => items),
  createCountColumn("Not yet indexed", ({ unindexedItems }) => unindexedItems),
];

function CollectionList({ collections }: { collections: Collection[] }) {
  const { name = "" } = useParams();
  const matches = collections.filter(({ collection }) =>
    collection.toLowerCase().includes(name.toLowerCase()),
  );
  const { pageRows, pager } = usePage("Pages of collections", matches, PAGE_SIZE);
  return (
    <>
      {(collections.length > PAGE_SIZE || name) && (
        <Form label="Find collections">
          <div className="form-row">
            <Input name="name" label="Name contains" width="wide" />
            <SubmitButton>Find</SubmitButton>
          </div>
        </Form>
      )}
      <Section title={formatCount(matches.length, "collection")} actions={pager}>
        {collections.length === 0 && (
          <EmptyState title="No collections yet">
            <p>Import a file, and it appears here.</p>
            <code>nearwell import words words.txt --metric edit</code>
          </EmptyState>
        )}
        {matches.length > 0 && <Table label="Collections" rows={pageRows} columns={COLUMNS} />}
      </Section>
    </>
  );
}

export function CollectionsPage() {
  return (
    <>
      <h1>Collections</h1>
      <QueryResult query={useCollections()}>
        {(collections) => <CollectionList collections={collections} />}
      </QueryResult>
    </>
  );
}
