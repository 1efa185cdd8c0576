/** The columns that tables of results share. */
import type { Stability } from "../api";
import { Formula, isComputed, percent, verdict, withInterval } from "../text";
import type { Column } from "./Table";

export function textColumn<Row>(
  heading: string,
  value: (row: Row) => string | undefined,
): Column<Row> {
  return { heading, value, show: value };
}

const computed = (row: Stability) =>
  ({ true: "yes", false: "no", undefined })[`${isComputed(row)}`];

export const FORMULA: Column<Stability> = {
  heading: "Formula",
  value: (row) => row.formula,
  show: (row) => <Formula of={row.formula} />,
};

export const STABILITY: Column<Stability>[] = [
  {
    heading: "Chance",
    value: (row) => row.probability_stable,
    show: (row) => (
      <span class={`verdict ${verdict(row).tone}`}>{percent(row.probability_stable)}</span>
    ),
  },
  { heading: "Verdict", value: (row) => verdict(row).words },
  {
    heading: "Hull distance, eV/atom",
    value: (row) => row.hull_distance,
    show: (row) => withInterval(row.hull_distance, row.hull_distance_interval),
  },
  { heading: "Lowest hull distance", value: (row) => row.hull_distance_interval?.[0] },
  { heading: "Highest hull distance", value: (row) => row.hull_distance_interval?.[1] },
  { heading: "Formation energy, eV/atom", value: (row) => row.formation_energy_per_atom },
  { heading: "Source of energy", value: (row) => row.energy_source },
  { heading: "Hull there", value: (row) => row.decomposition?.map((p) => p.formula).join(" + ") },
  textColumn("Computed", computed),
  {
    heading: "Warnings",
    value: (row) => row.warnings.map(({ message }) => message).join(" "),
    show: (row) => row.warnings.length || "",
  },
];
