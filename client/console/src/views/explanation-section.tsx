import type { Explanation, Explanation_ClauseWork, Stats } from "../api/messages.ts";
import {
  createCountColumn,
  Figures,
  Section,
  Table,
  type TableColumn,
} from "../components/layout.tsx";
import { formatNumber } from "../model/format.ts";

type PageCounts = Pick<Stats, "pages" | "seeks" | "diskPages">;

type PageRow = [kind: string, counts: PageCounts | undefined];

const PAGE_COLUMNS: TableColumn<PageRow>[] = [
  { header: "Kind of page", renderCell: ([kind]) => kind },
  createCountColumn("Pages", ([, counts]) => counts?.pages),
  createCountColumn("Seeks", ([, counts]) => counts?.seeks),
  createCountColumn("From disk", ([, counts]) => counts?.diskPages),
];

const CLAUSE_COLUMNS: TableColumn<Explanation_ClauseWork>[] = [
  { header: "Clause", renderCell: (clause) => clause.field },
  createCountColumn("Searches", (clause) => clause.searches),
  createCountColumn("Examined", (clause) => clause.stats?.examined),
  createCountColumn("Full distances", (clause) => clause.stats?.distances),
  createCountColumn("Pages", (clause) => clause.stats?.pages),
];

export function ExplanationSection(props: { explanation: Explanation; stats: Stats | undefined }) {
  const { explanation, stats } = props;
  const { index, sketches, details, originals, clauses } = explanation;
  const pageRows = Object.entries({ index, sketches, details, originals, all: stats });
  return (
    <Section title="Explanation">
      <Figures
        entries={{
          Items: formatNumber(explanation.items),
          Segments: formatNumber(explanation.segments),
          "Nodes visited": formatNumber(explanation.nodesVisited),
          "Blocks visited": formatNumber(explanation.blocksVisited),
          "Blocks pruned": formatNumber(explanation.blocksPruned),
          Examined: formatNumber(stats?.examined ?? 0),
          "Full distances": formatNumber(stats?.distances ?? 0),
        }}
      />
      <div className="table-pair">
        <Table label="Pages" rows={pageRows} columns={PAGE_COLUMNS} />
        {clauses.length > 0 && (
          <Table label="Work by clause" rows={clauses} columns={CLAUSE_COLUMNS} />
        )}
      </div>
    </Section>
  );
}
