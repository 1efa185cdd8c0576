/** Each view's URL. It is all after the #, so no formula reaches a proxy's log. */
import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;

export function href(view: string, query: Query = {}): string {
  const given = Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]);
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(view: string, query?: Query) {
  location.hash = href(view, query);
}

export function useRoute(): { view: string; query: Query } {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [view, search] = hash.replace(/^#\/?/, "").split("?");
  return { view: view || "predict", query: Object.fromEntries(new URLSearchParams(search)) };
}
