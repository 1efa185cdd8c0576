/** What is drawn of a cell: its atoms with their neighbours, its outline, and lines for bonds. */
type Vector = [number, number, number];
type Image = { symbol: string; at: Vector; isShown: boolean };

export interface Scene {
  atoms: { symbol: string; at: Vector; bonds: number[] }[];
  edges: [Vector, Vector][];
}

const LEAST_RADIUS = 4; // Å around the centre, which matters for a small cell
// Lines only guide the eye: each atom is joined to the neighbours that are about its nearest.
const BOND_SLACK = 1.18;
const LONGEST_BOND = 3.8; // Å
const ON_FACE = 0.02;

const distance = (a: Vector, b: Vector) => Math.hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
const range = (count: number) => Array.from({ length: count }, (_, place) => place);

/** From the POSCAR that the service writes, whose layout is fixed. */
export function sceneOf(poscar: string, anion?: string): Scene {
  const rows = poscar
    .trim()
    .split("\n")
    .map((line) => line.split(" "));
  const vectors = (from: number, to?: number) =>
    rows.slice(from, to).map((row) => row.map(Number) as Vector);
  const lattice = vectors(2, 5);
  const symbols =
    rows[5]?.flatMap((symbol, place) => range(Number(rows[6]?.[place])).map(() => symbol)) ?? [];
  const cartesian = (fractions: number[]) =>
    range(3).map((axis) =>
      lattice.reduce((sum, edge, row) => sum + (fractions[row] ?? 0) * (edge[axis] ?? 0), 0),
    ) as Vector;

  const edgeLengths = lattice.map((edge) => Math.hypot(...edge));
  const centre = cartesian([0.5, 0.5, 0.5]);
  const images = vectors(8).flatMap((fractions, row) => {
    const [as = [], bs = [], cs = []] = fractions.map((x, axis) => {
      const margin = (1.5 * LONGEST_BOND) / (edgeLengths[axis] ?? 1);
      return range(7)
        .map((shift) => x + shift - 3)
        .filter((y) => y > -margin && y < 1 + margin);
    });
    return as.flatMap((a) =>
      bs.flatMap((b) =>
        cs.map((c) => {
          const at = cartesian([a, b, c]);
          const isInside = [a, b, c].every((x) => x > -ON_FACE && x < 1 + ON_FACE);
          return {
            symbol: symbols[row] ?? "",
            at,
            isShown: isInside || distance(at, centre) < LEAST_RADIUS,
          };
        }),
      ),
    );
  });
  const atoms = withBonds(images, anion);

  const corners = range(8).map((bits) => cartesian([bits & 1, (bits >> 1) & 1, bits >> 2]));
  const edges = corners.flatMap((from, a) =>
    corners.flatMap((to, b): Scene["edges"] =>
      a < b && [1, 2, 4].includes(a ^ b) ? [[from, to]] : [],
    ),
  );
  return { atoms, edges };
}

/** The atoms that are shown, and those that complete the shell around each cation. */
function withBonds(images: Image[], anion?: string): Scene["atoms"] {
  const shown = images.filter(({ isShown }) => isShown);
  const nearest = new Map<string, number>();
  const pairs = shown.flatMap((first) =>
    images.flatMap((second) => {
      const length = first === second ? Infinity : distance(first.at, second.at);
      if (length > LONGEST_BOND) return [];
      nearest.set(first.symbol, Math.min(nearest.get(first.symbol) ?? Infinity, length));
      return [{ first, second, length }];
    }),
  );
  const bonds = pairs.filter(({ first, second, length }) => {
    const shortest = Math.max(nearest.get(first.symbol) ?? 0, nearest.get(second.symbol) ?? 0);
    return (
      length < BOND_SLACK * shortest &&
      (second.isShown || (first.symbol !== anion && second.symbol === anion))
    );
  });
  const kept = [...new Set([...shown, ...bonds.map(({ second }) => second)])];
  const places = new Map(kept.map((image, place) => [image, place]));
  const atoms = kept.map((image) => ({ ...image, bonds: [] as number[] }));
  for (const { first, second } of bonds) {
    const [a = 0, b = 0] = [places.get(first), places.get(second)];
    atoms[a]?.bonds.push(b);
    if (!second.isShown) atoms[b]?.bonds.push(a);
  }
  return atoms;
}
