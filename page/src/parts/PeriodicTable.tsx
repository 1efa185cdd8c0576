import { useContext } from "preact/hooks";
import { Setup } from "./Setup";

// A dot is an empty place.
const ROWS = [
  "H . . . . . . . . . . . . . . . . He",
  "Li Be . . . . . . . . . . B C N O F Ne",
  "Na Mg . . . . . . . . . . Al Si P S Cl Ar",
  "K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr",
  "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe",
  "Cs Ba . Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn",
  ". . La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu .",
  ". . Ac Th Pa U Np Pu",
];

const SYMBOLS = ROWS.join(" ").match(/\w+/g) ?? [];

/** Of the element that this spells, in any case. */
export const symbolOf = (text: string) =>
  SYMBOLS.find((symbol) => symbol.toLowerCase() === text.trim().toLowerCase());

export function PeriodicTable({
  system,
  onChange,
}: {
  system: string;
  onChange(system: string): void;
}) {
  const supported = useContext(Setup)?.models.find(
    ({ name }) => name === "composition",
  )?.supported_elements;
  const chosen = system.split(/[-–,\s]+/).filter(Boolean);
  const toggled = (symbol: string) =>
    chosen.includes(symbol) ? chosen.filter((other) => other !== symbol) : [...chosen, symbol];
  return (
    <fieldset class="periodic" aria-label="Periodic table">
      {ROWS.flatMap((line, row) =>
        line.split(" ").map(
          (symbol, column) =>
            symbol !== "." && (
              <button
                key={symbol}
                type="button"
                style={{ gridArea: `${row + 1} / ${column + 1}` }}
                aria-pressed={chosen.includes(symbol)}
                disabled={supported?.includes(symbol) === false}
                onClick={() => onChange(toggled(symbol).join("-"))}
              >
                {symbol}
              </button>
            ),
        ),
      )}
    </fieldset>
  );
}
