// The parts of the API's responses that the dashboard reads. openapi.json describes them in full.

/** A count past 2^53 arrives as a bigint, so that no digit is lost. */
type Count = number | bigint;

interface Answer {
  board: string;
  from: string | null;
  to: string;
  rounded?: boolean;
  generated: string;
  stale: boolean;
  total: Count;
  saturated?: boolean;
  counts?: "actors";
  returned?: Count;
  confidence?: number;
  changed_at?: string;
}

interface Bounds {
  min_count: Count;
  approx_count: Count;
  /** Only a count of actors has one. */
  estimate?: Count;
}

interface Label {
  title?: string;
  url?: string;
  image?: string;
}

interface Item extends Bounds {
  rank: number;
  item_id: string;
  label?: Label;
}

interface TopItem extends Item {
  guaranteed: boolean;
}

interface TopList extends Answer {
  unlisted_max: Count;
  truncated?: boolean;
  items: TopItem[];
}

interface Comparison {
  previous_rank: number | null;
  previous_count: Count;
  previous_min_count: Count;
  previous_estimate?: Count;
}

/** The response to compare=previous. */
interface ComparedList extends TopList {
  previous_from: string;
  previous_to: string;
  items: (TopItem & Comparison)[];
}

interface TrendItem extends Item {
  /** For a breakout, its significance. */
  score: Count;
  /** For a breakout, the expected count. */
  baseline_count: Count;
  /** Only a breakout has one. */
  lift?: Count;
}

interface TrendList extends Answer {
  method: "ratio" | "decay" | "breakout";
  baseline_complete: boolean;
  items: TrendItem[];
}

interface Point extends Bounds {
  from: string;
}

interface ItemCount extends Answer, Bounds {
  series?: Point[];
}

interface CountList extends Answer {
  items: (Omit<Item, "rank"> & { rank: number | null })[];
}

interface GroupList extends Answer {
  unlisted_max: Count;
  groups: { group: string; dimensions?: Record<string, string>; total: Count }[];
}

interface Extent {
  ranges: { from: string; to: string }[] | null;
}

interface Blocklist {
  items: { item_id: string; blocked_at: string }[];
}

interface Status {
  name: string;
  stale: boolean;
  boards: { name: string; windows: string[]; groups: number; dimensions?: { name: string }[] }[];
  rejections: Record<string, Count> | null;
  refused_requests?: Record<string, Count>;
  warnings: string[] | null;
}
