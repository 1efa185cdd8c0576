/**
 * Each view's URL, which is all after the #, so that no formula reaches a proxy's log.
 *
 * Asking a question starts a visit, and the browser's history remembers which one each of its
 * entries belongs to. Answers and dropped files belong to their visit, so Back finds them again.
 */
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;
export interface Route {
  view: string;
  query: Query;
  visit: string;
  files: File[];
}

const filesOf = new Map<string, File[]>();
const newVisit = () => `${Math.random()}`;

export function href(view: string, query: Query = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]);
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** Asks afresh, even what was just asked. */
export function go(view: string, query?: Query, files: File[] = []) {
  const visit = newVisit();
  const isRepeat = href(view, query) === location.hash && files[0] === current().files[0];
  filesOf.set(visit, files);
  move(isRepeat, visit, href(view, query));
}

/** Changes what the visit shows, and keeps its answers. */
export function amend(changes: Query, isReplacing = false) {
  const { view, query, visit } = current();
  move(isReplacing, visit, href(view, { ...query, ...changes }));
}

function move(isReplacing: boolean, visit: string, url: string) {
  history[isReplacing ? "replaceState" : "pushState"](visit, "", url);
  dispatchEvent(new Event("popstate"));
}

function current(): Route {
  if (!history.state) history.replaceState(newVisit(), "");
  const [view, search] = location.hash.replace(/^#\/?/, "").split("?");
  const query = Object.fromEntries(new URLSearchParams(search));
  const visit: string = history.state;
  return { view: view || "predict", query, visit, files: filesOf.get(visit) ?? [] };
}

export const CurrentRoute = createContext(current());
export const useRoute = () => useContext(CurrentRoute);

export function useHistory(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    // Plots are laid out for the window's width.
    for (const kind of ["popstate", "resize"]) addEventListener(kind, follow);
    follow();
  }, []);
  return route;
}
