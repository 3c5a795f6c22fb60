import type { Collection } from "../api/messages.ts";
import { useItems, useJob } from "../api/queries.ts";
import { Comparison, ComparisonList, ItemCard } from "../components/comparison.tsx";
import { DownloadButtons } from "../components/download-buttons.tsx";
import { ClauseInputs, FieldSelect } from "../components/field-inputs.tsx";
import { FilterInput, FORM_QUERY_KEY, Form, Input, SubmitButton } from "../components/form.tsx";
import { Section } from "../components/layout.tsx";
import { usePage } from "../components/pager.tsx";
import { EmptyState, Notice, QueryResult, Warnings } from "../components/status.tsx";
import { getFields, supportsClustering } from "../model/fields.ts";
import { formatCount, formatNumber } from "../model/format.ts";
import {
  type ClusterResult,
  collectGroups,
  type Group,
  getMemberColumns,
  readAllMembers,
} from "../model/groups.ts";
import { buildClusterRequest, getComparedFields } from "../model/requests.ts";
import { formatHref, omitPosition, useParams } from "../route.ts";

const GROUPS_PER_PAGE = 12;
const MEMBERS_PER_PAGE = 8;

function GroupComparison({ collection, group }: { collection: Collection; group: Group }) {
  const { cluster, size, members } = group;
  const title = `Group ${cluster}`;
  const ids = members.map((member) => member.id);
  const { pageRows, pager } = usePage(
    `Pages of ${title}`,
    ids,
    MEMBERS_PER_PAGE,
    `page.${cluster}`,
  );
  const [baselineId = ""] = ids;
  const query = useItems(collection.collection, [...new Set([baselineId, ...pageRows])]);
  const suffix = size > ids.length ? `, of which ${formatNumber(ids.length)} are shown` : "";
  return (
    <Comparison title={title} detail={formatCount(size, "item") + suffix} actions={pager}>
      <QueryResult query={query}>
        {(items) =>
          pageRows.map((id) => (
            <ItemCard
              key={id}
              id={id}
              item={items.get(id)}
              fields={getFields(collection)}
              baseline={items.get(baselineId)}
            />
          ))
        }
      </QueryResult>
    </Comparison>
  );
}

interface Props {
  collection: Collection;
  /** `collection` with only the fields that can be clustered. */
  comparable: Collection;
}

function GroupList({ collection, comparable, result }: Props & { result: ClusterResult }) {
  const { groups, groupCount, memberCount } = result;
  const fields = getComparedFields(comparable, useParams());
  const { pageRows, pager } = usePage("Pages of groups", groups, GROUPS_PER_PAGE);
  const downloads = groupCount > 0 && (
    <DownloadButtons
      fileStem={`${collection.collection}-duplicates`}
      columns={getMemberColumns(fields)}
      readRows={(job) => readAllMembers(result, job)}
    />
  );
  return (
    <>
      <Warnings warnings={result.warnings} />
      {groups.length < groupCount && (
        <Notice tone="info">
          The {formatNumber(groups.length)} largest groups are shown. A download has all of them.
        </Notice>
      )}
      <Section
        title={`${formatCount(memberCount, "item")} in ${formatCount(groupCount, "group")}`}
        actions={
          <>
            {pager}
            {downloads}
          </>
        }
      >
        {groupCount === 0 && <EmptyState title="No duplicates">Try a larger radius.</EmptyState>}
        <ComparisonList collection={collection}>
          {pageRows.map((group) => (
            <GroupComparison key={group.cluster} collection={collection} group={group} />
          ))}
        </ComparisonList>
      </Section>
    </>
  );
}

function DuplicateResults(props: Props) {
  const inputs = omitPosition(useParams());
  const query = useJob([FORM_QUERY_KEY, inputs], async (job) =>
    collectGroups(buildClusterRequest(props.comparable, inputs), job),
  );
  return (
    <QueryResult query={query} label="Finding duplicates">
      {(result) => <GroupList {...props} result={result} />}
    </QueryResult>
  );
}

export function DuplicatesView({ collection }: { collection: Collection }) {
  const { run } = useParams();
  const name = collection.collection;
  if (!getFields(collection).some(supportsClustering)) {
    return (
      <Section title="Duplicates">
        <EmptyState title="Groups need a symmetric, non-negative distance">
          <a href={formatHref({ collection: name, view: "join", k: "1" })}>
            Pair each item with its nearest instead
          </a>
        </EmptyState>
      </Section>
    );
  }
  const comparable = { ...collection, fields: collection.fields.filter(supportsClustering) };
  const skippedNames = collection.fields
    .filter((field) => !supportsClustering(field))
    .map((field) => field.name);
  return (
    <>
      <Form label="Find duplicates">
        <div className="form-row">
          <FieldSelect collection={comparable} allowsAll />
          <Input name="radius" label="Radius" />
          <Input name="k" label="Mutual k" placeholder="any" />
          <Input name="min_size" label="Minimum size" placeholder="2" />
          <Input name="same" label="Same attribute" width="medium" isCode />
          <FilterInput />
          <SubmitButton>Find groups</SubmitButton>
        </div>
        <ClauseInputs collection={comparable} />
        {skippedNames.length > 0 && (
          <p className="muted small">
            Not compared, since the metric cannot be clustered: {skippedNames.join(", ")}.
          </p>
        )}
      </Form>
      {run ? (
        <DuplicateResults collection={collection} comparable={comparable} />
      ) : (
        <EmptyState title="Items within the radius of each other form a group">
          <a href={formatHref({ collection: name, view: "distances" })}>
            Pick a radius from the histogram
          </a>
        </EmptyState>
      )}
    </>
  );
}
