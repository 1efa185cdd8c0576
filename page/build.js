// Builds the page into the Python package, so that installing hullcast needs no Node.
import { copyFile, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const target = "../app/hullcast/server/static";

await rm(target, { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["src/main.tsx", "src/style.css"],
  outdir: target,
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2022",
  minify: true,
  metafile: true,
  // The published bundle is a tenth of the size of the one that the package names.
  alias: { "3dmol": "3dmol/build/3Dmol-min.js" },
  logOverride: { "direct-eval": "silent" },
});
for (const name of ["index.html", "icon.svg"]) await copyFile(`src/${name}`, `${target}/${name}`);

const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/[^/]+/) ?? [],
);
const licences = [];
for (const folder of [...new Set(libraries)].sort()) {
  const name = (await readdir(folder)).find((file) => /^licen[cs]e/i.test(file));
  licences.push(`# ${folder.split("/")[1]}\n\n${await readFile(`${folder}/${name}`, "utf8")}`);
}
await writeFile(`${target}/licences.txt`, licences.join("\n\n"));
