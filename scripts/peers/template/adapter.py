#!/usr/bin/env python3
"""A whole replbench adapter, to copy. The protocol is in docs/adapters.md.

    replbench adapter check python3 scripts/peers/template/adapter.py

Its engine is the simplest that works: in every tick it sends each client its whole scope, as JSON,
over a reliable stream. Replace Server and Client with calls into your own engine, and keep Adapter.
"""
import base64
import json
import math
import platform
import sys
import time
from types import SimpleNamespace


class Server:
    def __init__(self, classes):
        self.classes = classes
        self.objects = {}  # by id, with each root before its subobjects
        self.groups = {}
        self.views = {}  # by player

    def apply(self, op):
        name, target = op["op"], self.objects.get(op.get("id"))
        if name == "spawn":
            self.objects[op["id"]] = SimpleNamespace(
                rules=self.classes[op["class"]], root=op["root"], owner=0, groups=set(),
                values=[value for _, value in op["set"]], kind=op["class"])
        elif name == "write":
            for field, value in op["set"]:
                target.values[field] = value
        elif name in ("destroy", "flush_destroy", "tear_off"):
            del self.objects[op["id"]]
        elif name == "owner" and not op["other"]:
            target.owner = op["player"]
        elif name == "new_group":
            self.groups[op["group"]] = SimpleNamespace(kind=op["kind"], allowed=set())
        elif name == "member":
            (target.groups.add if op["on"] else target.groups.discard)(op["group"])
        elif name == "allow":
            allowed = self.groups[op["group"]].allowed
            (allowed.add if op["on"] else allowed.discard)(op["player"])
        elif name in ("connect", "views"):
            self.views[op["player"]] = op.get("views", [])
        elif name == "disconnect":
            del self.views[op["player"]]
        elif name not in ("dormant", "call"):
            raise ValueError(f"this engine cannot do {op}")

    def sees(self, player, o):
        """Says whether an object that is no subobject is in a player's scope."""
        groups = [self.groups[g] for g in o.groups]
        if o.rules["filter"] == "never" or any(g.kind == "exclusion" and player not in g.allowed for g in groups):
            return False
        if o.rules["filter"] == "always" or o.owner == player:
            return True
        if o.rules["filter"] == "owner":
            return False
        if any(g.kind == "inclusion" and player in g.allowed for g in groups):
            return True
        at, axes = position(o.rules, o.values), 3 if o.rules["cull_3d"] else 2
        return any(math.dist(at[:axes], view[:axes]) <= o.rules["cull"] for view in self.views[player])

    def tick(self):
        """Returns each player's scope and message."""
        for id_, o in list(self.objects.items()):
            if o.root and o.root not in self.objects:
                del self.objects[id_]  # A subobject ends with its root.
        scopes, messages = {}, {}
        for player in self.views:
            scope = {}
            for id_, o in self.objects.items():
                if o.root in scope if o.root else self.sees(player, o):
                    scope[id_] = [id_, o.kind, o.values]
            scopes[player] = set(scope)
            messages[player] = json.dumps(list(scope.values()), separators=(",", ":")).encode()
        return scopes, messages


class Client:
    def __init__(self):
        self.objects = {}  # a class and values, by id

    def receive(self, message):
        self.objects = {id_: (kind, values) for id_, kind, values in json.loads(message)}


def position(rules, values):
    for field, value in zip(rules["fields"], values):
        if field["position"]:
            return (value + [0])[:3]
    return [0, 0, 0]


class Adapter:
    """Has one method for each request."""

    def hello(self, request):
        self.classes = request["classes"]
        self.server = Server(self.classes)
        self.clients = {}
        self.reported = {}  # each player's scope and positions, as of the last report
        return {"protocol": 1, "version": f"template, Python {platform.python_version()}",
                "transport": "stream", "lacks": ["budget", "calls", "conditions", "hysteresis"]}

    def load(self, request):
        self.ops = request["ops"]  # request["packets"] holds what the clients sent, and ours send nothing.
        for op in self.ops:
            if op["op"] == "connect":
                self.clients[op["player"]] = Client()
            elif op["op"] == "disconnect":
                del self.clients[op["player"]]
        return {}

    def serve(self, request):
        began = time.perf_counter()
        for op in self.ops:
            self.server.apply(op)
        self.scopes, self.messages = self.server.tick()
        return {"seconds": time.perf_counter() - began}

    def send(self, request):
        return {"packets": [{"player": p, "data": base64.b64encode(m).decode()} for p, m in self.messages.items()]}

    def deliver(self, request):
        for packet in request["packets"]:
            self.clients[packet["player"]].receive(base64.b64decode(packet["data"]))
        return {"packets": []}

    def report(self, request):
        reports = []
        for player, client in self.clients.items():
            old_scope, old_held = self.reported.get(player, (set(), {}))
            scope = self.scopes[player]
            held = {id_: position(self.classes[kind], values) for id_, (kind, values) in client.objects.items()}
            self.reported[player] = scope, held
            reports.append({
                "player": player,
                "entered": sorted(scope - old_scope),
                "left": sorted(old_scope - scope),
                "held": [n for id_, at in held.items() if old_held.get(id_) != at for n in (id_, *at)],
                "gone": [id_ for id_ in old_held if id_ not in held],
            })
        return {"clients": reports}

    def state(self, request):
        objects = self.clients[request["player"]].objects
        return {"objects": [{"id": id_, "values": values} for id_, (_, values) in objects.items()]}

    def weigh(self, request):
        return {}  # Give "bytes" if you can tell how much memory the server holds.


if __name__ == "__main__":
    adapter = Adapter()
    for line in sys.stdin.buffer:
        request = json.loads(line)
        print(json.dumps(getattr(adapter, request["do"])(request)), flush=True)
