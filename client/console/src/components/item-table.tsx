import type { Collection, Hit, Item } from "../api/messages.ts";
import {
  getAttributeNames,
  getFieldLabel,
  getFields,
  getObject,
  getOwnValue,
  quoteAttributeName,
} from "../model/fields.ts";
import { formatCount, formatJson, truncateText } from "../model/format.ts";
import { Table, type TableColumn } from "./layout.tsx";
import {
  ItemLink,
  MIN_HEAT_MAP_DIMENSION,
  MissingValue,
  ObjectPreview,
  StoredText,
} from "./values.tsx";

const MAX_ATTRIBUTE_COLUMNS = 20;

interface ItemTableProps<Row> {
  label: string;
  collection: Collection;
  rows: Row[];
  /** Columns to put after the id. */
  extraColumns?: TableColumn<Row>[];
  /** Makes the id and the attributes sortable. It takes a name as `order_by` spells it. */
  getSort?: (name: string) => TableColumn<Row>["sort"];
}

/** A table of items or hits, with a column for each field and each attribute. */
export function ItemTable<Row extends Item | Hit>(props: ItemTableProps<Row>) {
  const { label, collection, rows, extraColumns = [], getSort } = props;
  const attributeNames = getAttributeNames(rows);
  const omittedCount = attributeNames.length - MAX_ATTRIBUTE_COLUMNS;
  const columns: TableColumn<Row>[] = [
    {
      header: "id",
      className: "id-cell",
      sort: getSort?.("id"),
      renderCell: (row) => <ItemLink id={row.id} />,
    },
    ...extraColumns,
    ...getFields(collection).map((field) => ({
      header: getFieldLabel(field),
      key: `field:${field.name}`,
      className:
        field.objectField === "vector" && field.dimension >= MIN_HEAT_MAP_DIMENSION
          ? "heat-map-cell"
          : "text-cell",
      renderCell: (row: Row) => <ObjectPreview object={getObject(row, field)} maxLength={240} />,
    })),
    ...attributeNames.slice(0, MAX_ATTRIBUTE_COLUMNS).map((name) => ({
      header: truncateText(name, 40),
      key: `attribute:${name}`,
      className: "attribute-cell",
      sort: getSort?.(quoteAttributeName(name)),
      renderCell: (row: Row) => {
        const value = getOwnValue(row.attributes, name);
        if (value === undefined) return <MissingValue />;
        return <StoredText text={formatJson(value)} maxLength={80} />;
      },
    })),
  ];
  return (
    <>
      <Table label={label} rows={rows} columns={columns} />
      {omittedCount > 0 && (
        <p className="card-footer muted">
          Open an item to see the {formatCount(omittedCount, "other attribute")}.
        </p>
      )}
    </>
  );
}
