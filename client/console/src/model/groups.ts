// Collects the groups of a clustering in bounded memory.
import { type ClusterRequest, type Member, Nearwell } from "../api/messages.ts";
import type { JobContext } from "../api/queries.ts";
import { callStream } from "../api/transport.ts";
import type { Column } from "./download.ts";
import { type Field, getFieldLabel, getOwnValue } from "./fields.ts";

const MAX_RETAINED_MEMBERS = 100_000;
const MAX_RETAINED_GROUP_MEMBERS = 1000;

export interface Group {
  cluster: number;
  size: number;
  /** The first members, at most MAX_RETAINED_GROUP_MEMBERS. */
  members: Member[];
}

export interface ClusterResult {
  request: ClusterRequest;
  /** The largest groups. No more are added once they hold MAX_RETAINED_MEMBERS. */
  groups: Group[];
  groupCount: number;
  memberCount: number;
  retainedCount: number;
  warnings: string[];
}

/** Yields the replies without their outliers, and cancels the call when only those remain. */
async function* streamGroups(request: ClusterRequest, job: JobContext) {
  for await (const reply of callStream(Nearwell.method.cluster, request, job.signal)) {
    if (reply.progress) job.reportProgress(reply.progress);
    const members = reply.members.filter((member) => !member.outlier);
    yield { members, warnings: reply.warnings };
    // Components come largest first.
    if (members.length < reply.members.length) return;
  }
}

export async function collectGroups(
  request: ClusterRequest,
  job: JobContext,
): Promise<ClusterResult> {
  const groups: Group[] = [];
  const counts = { groupCount: 0, memberCount: 0, retainedCount: 0 };
  const warnings: string[] = [];
  let group: Group | undefined;
  for await (const reply of streamGroups(request, job)) {
    warnings.push(...reply.warnings);
    for (const member of reply.members) {
      const cluster = member.cluster ?? 0;
      if (group?.cluster !== cluster) {
        group = { cluster, size: 0, members: [] };
        counts.groupCount += 1;
        if (counts.retainedCount < MAX_RETAINED_MEMBERS) groups.push(group);
      }
      group.size += 1;
      counts.memberCount += 1;
      if (group === groups.at(-1) && group.size <= MAX_RETAINED_GROUP_MEMBERS) {
        group.members.push(member);
        counts.retainedCount += 1;
      }
    }
  }
  return { request, groups, warnings, ...counts };
}

/** Yields every member of `result`, by repeating the clustering if some were not retained. */
export async function* readAllMembers(
  result: ClusterResult,
  job: JobContext,
): AsyncGenerator<Member[]> {
  if (result.retainedCount === result.memberCount) {
    return yield result.groups.flatMap((group) => group.members);
  }
  for await (const reply of streamGroups(result.request, job)) yield reply.members;
}

export function getMemberColumns(fields: Field[]): Column<Member>[] {
  const textColumns = fields
    .filter((field) => field.objectField === "text")
    .map(
      (field): Column<Member> => [
        // A field cannot be called "id", but may collide with the other fixed column.
        field.name === "cluster" ? "fields.cluster" : getFieldLabel(field),
        (member) => member.text ?? getOwnValue(member.texts, field.name),
      ],
    );
  return [["id", (member) => member.id], ["cluster", (member) => member.cluster], ...textColumns];
}
