/** A table that sorts, filters and downloads. */
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Stability } from "../api";
import { Downloads } from "./Downloads";
import { symbolOf } from "./PeriodicTable";

type Value = string | number | undefined;

export interface Column<Row> {
  heading: string;
  /** What it sorts by. */
  value(row: Row): Value;
  /** What it says, and what the filter sees. */
  text(row: Row): string | undefined;
  show?(row: Row): ComponentChildren;
}

interface Props<Row> {
  name: string;
  rows: Row[];
  /** With the failed rows, for a download that is not filtered. */
  whole?: object[];
  columns: Column<Row>[];
  picked?: Row;
  pointed?: Row;
  onPick(row: Row): void;
  onPoint?(row?: Row): void;
}

const PAGE = 100;

export function Table<Row extends Stability>({
  name,
  rows,
  columns,
  picked,
  pointed,
  ...props
}: Props<Row>) {
  const [filter, setFilter] = useState("");
  const [order, setOrder] = useState<{ place: number; sign: number }>();
  const [count, setCount] = useState(PAGE);
  const words = filter.toLowerCase().match(/[^\s,;]+/g) ?? [];
  // A word that is an element's symbol picks the compounds that hold it.
  const kept = rows.filter((row) =>
    words.every((word) =>
      word.split("-").every(symbolOf)
        ? word.split("-").every((part) => `${symbolOf(part)}` in row.composition)
        : columns.some(({ text }) => text(row)?.toLowerCase().includes(word)),
    ),
  );
  const sorted = order && columns[order.place];
  if (sorted) kept.sort((a, b) => compare(sorted.value(a), sorted.value(b), order.sign));
  const whole = words.length ? kept : (props.whole ?? rows);
  const shown = (column: Column<Row>, row: Row) => (column.show ?? column.text)(row);
  return (
    <section class="card">
      <div class="tools">
        <input
          type="search"
          aria-label="Filter the rows"
          placeholder="Filter by elements or words"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <span role="status">
          {kept.length} of {rows.length}
        </span>
      </div>
      <Downloads name={name} rows={sorted ? [...new Set([...kept, ...whole])] : whole} />
      <div class="scroll">
        <table>
          <thead>
            <tr>
              {columns.map(({ heading }, place) => {
                const sign = order?.place === place ? order.sign : 0;
                return (
                  <th
                    key={place}
                    scope="col"
                    aria-sort={sign ? (sign > 0 ? "ascending" : "descending") : undefined}
                  >
                    <button
                      type="button"
                      onClick={() => setOrder({ place, sign: sign > 0 ? -1 : 1 })}
                    >
                      {heading}
                    </button>
                  </th>
                );
              })}
            </tr>
          </thead>
          <tbody>
            {kept.slice(0, count).map((row) => (
              <tr
                key={row}
                class={row === picked ? "picked" : row === pointed ? "pointed" : undefined}
                onPointerEnter={() => props.onPoint?.(row)}
                onPointerLeave={() => props.onPoint?.()}
                onFocusIn={() => props.onPoint?.(row)}
              >
                {columns.map((column, place) => (
                  <td key={place}>
                    {place ? (
                      shown(column, row)
                    ) : (
                      <button type="button" class="link" onClick={() => props.onPick(row)}>
                        {shown(column, row)}
                      </button>
                    )}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {kept.length > count && (
        <button type="button" onClick={() => setCount(count + 5 * PAGE)}>
          Show more
        </button>
      )}
    </section>
  );
}

/** Blanks come last in either direction. */
function compare(a: Value, b: Value, sign: number): number {
  if (a === undefined || b === undefined) return +(a === undefined) - +(b === undefined);
  return (
    sign *
    (typeof a === "number" && typeof b === "number"
      ? a - b
      : `${a}`.localeCompare(`${b}`, "en", { numeric: true }))
  );
}
