// The messages of docs/adapters.md, as far as these adapters read them.

export type Value = boolean | number | string | number[] | Value[][];

export interface Field {
  name: string;
  kind: string;
  min: number;
  max: number;
  precision: number;
  bits: number;
  item: Field[];
  condition: string;
  position: boolean;
}

export interface Class {
  name: string;
  fields: Field[];
  filter: "always" | "never" | "owner" | "grid";
  cull: number;
  cull_3d: boolean;
  dormant: boolean;
}

export interface Call {
  name: string;
  args: Field[];
  direction: "server" | "client" | "multicast";
}

export interface Game {
  tick_rate: number;
  hysteresis: number;
  audit: boolean;
  classes: Class[];
  calls: Call[];
}

/** Each operation has only some of these keys. */
export interface Op {
  op: string;
  id: number;
  class: number;
  root: number;
  other: number;
  player: number;
  group: number;
  call: number;
  kind: string;
  on: boolean;
  views: number[][];
  set: [number, Value][];
}

export interface Packet {
  player: number;
  data: string;
}

/** Each request has only some of these keys. */
export interface Request extends Game {
  do: "hello" | "load" | "serve" | "send" | "deliver" | "report" | "state" | "weigh";
  ops: Op[];
  uplink: Op[];
  packets: Packet[];
  player: number;
}
