import { scaleLinear } from "d3-scale";
import type { Collection, DistanceProfile, DistanceProfile_Bin } from "../api/messages.ts";
import { type Axis, Chart, ChartOption, PERCENT_RANGE } from "../components/chart.tsx";
import { Figures } from "../components/layout.tsx";
import { EmptyState } from "../components/status.tsx";
import { type Field, supportsClustering } from "../model/fields.ts";
import { formatNumber, formatPercent } from "../model/format.ts";
import { getDefaultSearchMode } from "../model/requests.ts";
import { formatHref, replaceParams, useParams } from "../route.ts";
import { Measurement } from "./measurement.tsx";

function createAxis(title: string, domain: number[], formatTick: Axis["formatTick"]): Axis {
  const scale = scaleLinear(domain, PERCENT_RANGE);
  return { title, scale, ticks: scale.ticks(6), formatTick };
}

/**
 * Returns each bin with the interval that its bar covers. Integer distances are centred in their
 * bars. The last bin also holds the outliers, so its bar is cut to the width of the first.
 */
function layOutBins(bins: DistanceProfile_Bin[]) {
  const isInteger = bins.every(({ from, to }) => Number.isInteger(from) && Number.isInteger(to));
  const padding = isInteger ? 0.5 : 0;
  const width = bins[0] ? bins[0].to - bins[0].from : 0;
  return bins.map((bin) => {
    const isCut = bin.to - bin.from > 1.01 * width;
    const end = isCut ? bin.from + width : bin.to;
    return { ...bin, start: bin.from - padding, end: end + padding, isCut };
  });
}

function Histogram({ profile }: { profile: DistanceProfile }) {
  const params = useParams();
  const radius = Number(params.radius);
  const selectRadius = (distance: number) => replaceParams({ ...params, radius: String(distance) });
  const bins = layOutBins(profile.histogram);
  const medians = { Nearest: profile.nearest, "10th nearest": profile.tenthNearest };
  const distances = [...bins.flatMap(({ start, end }) => [start, end]), ...Object.values(medians)];
  const maxShare = Math.max(...bins.map((bin) => bin.share));
  const x = createAxis("Distance", [Math.min(...distances), Math.max(...distances)], formatNumber);
  const y = createAxis("Share of random pairs", [0, Math.min(1.25 * maxShare, 1)], formatPercent);
  return (
    <Chart label="Radius" x={x} y={y}>
      {bins.map(({ from, to, share, start, end, isCut }) => {
        const range = [...new Set([formatNumber(from), formatNumber(to)])].join(" to ");
        return (
          <ChartOption
            key={from}
            group="bin"
            label={`${range}: ${formatPercent(share)} of pairs`}
            className={to <= radius ? "bar within" : "bar"}
            style={{ left: `${x.scale(start)}%`, width: `${x.scale(end) - x.scale(start)}%` }}
            isSelected={to === radius}
            onSelect={() => selectRadius(to)}
          >
            {isCut && <small>to {formatNumber(to)}</small>}
            <span style={{ height: `${y.scale(share)}%`, minHeight: share > 0 ? 2 : 0 }} />
          </ChartOption>
        );
      })}
      {Object.entries(medians).map(([name, distance]) => (
        <div key={name} className="marker" style={{ left: `${x.scale(distance)}%` }}>
          <button
            type="button"
            className={x.scale(distance) > 50 ? "button before" : "button"}
            aria-pressed={distance === radius}
            onClick={() => selectRadius(distance)}
          >
            {name}: {formatNumber(distance)}
          </button>
        </div>
      ))}
    </Chart>
  );
}

function RadiusActions({ field }: { field: Field }) {
  const { collection, radius } = useParams();
  if (!radius) return <p className="card-footer muted">Select a bar or a median as the radius.</p>;
  const target = { collection, field: field.name, radius };
  return (
    <div className="card-footer">
      <strong role="status">Radius {formatNumber(Number(radius))}</strong>
      <div className="actions">
        <a
          className="button primary"
          href={formatHref({ ...target, view: "search", by: getDefaultSearchMode(field) })}
        >
          Search within it
        </a>
        {supportsClustering(field) && (
          <a className="button" href={formatHref({ ...target, view: "duplicates", run: "1" })}>
            Review duplicates
          </a>
        )}
        <a className="button" href={formatHref({ ...target, view: "join" })}>
          Join within it
        </a>
      </div>
    </div>
  );
}

function DistanceReport({ field }: { field: Field }) {
  const profile = field.distances;
  if (!profile?.histogram.length) return <EmptyState title="Distances need two items or more" />;
  return (
    <>
      <Figures
        entries={{
          "Sampled pairs": formatNumber(profile.pairs),
          Mean: formatNumber(profile.mean),
          "Standard deviation": formatNumber(profile.standardDeviation),
          "Intrinsic dimension": profile.intrinsicDimension
            ? profile.intrinsicDimension.toFixed(1)
            : "unknown",
        }}
      />
      <Histogram profile={profile} />
      <RadiusActions field={field} />
    </>
  );
}

export function DistancesView({ collection }: { collection: Collection }) {
  return (
    <Measurement
      title="Distance histogram"
      description="Distances between random items, and the median distances to an item's nearest neighbours."
      collection={collection}
      flag="withDistances"
    >
      {(field) => <DistanceReport field={field} />}
    </Measurement>
  );
}
