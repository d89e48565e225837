import type { VNode } from "preact";

const paths = {
  inbox: "M4 13l2.5-7.5h11L20 13v5.5H4zM4 13h5a3 3 0 0 0 6 0h5",
  runs: "M5 7l5 5-5 5M13 17h6",
  grants: "M12 3.5l7 2.5v6c0 4-3 7-7 8.5-4-1.5-7-4.5-7-8.5V6zM9 12l2.2 2.2L15 10",
  settings: "M4 8h9M19 8h1M4 16h1M11 16h9M16 5.5a2.5 2.5 0 1 0 .01 0M8 13.5a2.5 2.5 0 1 0 .01 0",
  back: "M14.5 6l-6 6 6 6",
  resumed: "M5 12h14M13 6l6 6-6 6",
  pending: "M12 4a8 8 0 1 0 .01 0M12 8v4.5l3 1.5",
  bad: "M12 4l9 15.5H3zM12 10v4M12 16.8v.01",
  plain: "M12 4a8 8 0 1 0 .01 0M12 11.5V16M12 8.2v.01",
};

export function Icon({ name }: { name: keyof typeof paths }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
