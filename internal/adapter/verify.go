package adapter

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/schema"
)

// The waits of the convergence check, in seconds of the game's time.
const (
	checkEvery = 0.5
	// patience is how long a client may go without coming closer to the truth.
	patience = 20
)

// Converge plays empty ticks until each client in turn holds the truth. It fails once one stops coming closer.
func (s *Session) Converge(ctx context.Context, world *quality.World) error {
	var still source.Tick
	rate := s.setup.Game.TickRate
	// A client that is right by chance must not pass before the packets on their way have arrived.
	wait := s.setup.Game.Hysteresis + int(math.Ceil(rate*(checkEvery+s.setup.Link.RTT.Seconds())))
	for _, p := range s.players {
		fewest, closerAt := math.MaxInt, s.tick
		for {
			for ; wait > 0; wait-- {
				if _, err := s.Step(&still); err != nil {
					return fmt.Errorf("after the world stopped, %w", err)
				}
				if _, err := s.Report(); err != nil {
					return fmt.Errorf("after the world stopped, %w", err)
				}
			}
			found, err := s.verify(world, p)
			if err != nil {
				return err
			}
			if found.count == 0 {
				break
			}
			if found.count < fewest {
				fewest, closerAt = found.count, s.tick
			} else if float64(s.tick-closerAt) > patience*rate {
				return fmt.Errorf("no convergence %d s after the world stopped: "+
					"the client of player %d %s (differences: %d)",
					patience, p.number, found.first, found.count)
			}
			wait = int(math.Ceil(rate * checkEvery))
		}
	}
	return ctx.Err()
}

// differences is the ways in which one client is not the truth.
type differences struct {
	count int
	first string
}

func (d *differences) addf(format string, args ...any) {
	if d.count == 0 {
		d.first = fmt.Sprintf(format, args...)
	}
	d.count++
}

// verify holds the state of one client against the truth, and then the adapter's reports against both.
func (s *Session) verify(world *quality.World, p *player) (found differences, err error) {
	reply, err := s.process.ask(Request{Do: DoState, Player: p.number})
	if err != nil {
		return found, err
	}
	held := map[ID]bool{}
	for _, o := range reply.Objects {
		if err := s.checkID(DoState, float64(o.ID)); err != nil {
			return found, err
		}
		held[o.ID] = true
		if world.MaySee(p.number, s.Script.handle(o.ID)) {
			s.verifyValues(world, p, o, &found)
		} else if !s.Script.spawned[o.ID].placed || !world.Live(s.Script.handle(o.ID)) {
			found.addf("still holds %s, which %s", s.name(o.ID), s.whyNot(world, o.ID))
		}
	}
	for h := range world.MustSee(p.number) {
		if id := ID(h); !held[id] {
			found.addf("lacks %s, which is in its scope", s.name(id))
		} else if !p.scope.has(id) {
			found.addf(`holds %s, but no report has it in "entered"`, s.name(id))
		}
	}

	for _, id := range p.scope.ids {
		if !world.MaySee(p.number, s.Script.handle(id)) {
			found.addf(`has no report with %s in "left", though it %s`, s.name(id), s.whyNot(world, id))
		}
	}
	for _, o := range reply.Objects {
		if !p.heldOf(s.Script.spawned[o.ID].class).has(o.ID) {
			found.addf(`holds %s, but no report has it in "held"`, s.name(o.ID))
		}
	}
	for _, class := range p.held {
		for _, id := range class.ids {
			if !held[id] {
				found.addf(`has dropped %s, but no report has it in "gone"`, s.name(id))
			}
		}
	}
	return found, nil
}

func (s *Session) whyNot(world *quality.World, id ID) string {
	if world.Live(s.Script.handle(id)) {
		return "is not in its scope"
	}
	return "has ended"
}

func (s *Session) name(id ID) string {
	return fmt.Sprintf("%s %d", s.setup.Game.Classes[s.Script.spawned[id].class].Name, id)
}

// verifyValues compares the fields of a live object.
func (s *Session) verifyValues(world *quality.World, p *player, o ObjectState, found *differences) {
	born := s.Script.spawned[o.ID]
	fields := s.setup.Game.Classes[born.class].Fields
	if len(o.Values) != len(fields) {
		found.addf("has %d values for %s, whose class has %d fields", len(o.Values), s.name(o.ID), len(fields))
		return
	}
	truth := s.Script.objects[born.object].values
	var want []byte
	for i := range fields {
		f := &fields[i]
		want = AppendValue(want[:0], truth, i, f, idOf)
		if !world.Shows(p.number, s.Script.handle(o.ID), i) {
			secret := s.setup.Secrets && f.Condition == schema.OwnerOnly && !s.Lacks(Conditions)
			if secret && s.alike(world, f, o.Values[i], want) {
				found.addf(`has %s of %s, which is only for its owner: withhold it, or list %q in "lacks"`,
					f.Name, s.name(o.ID), Conditions)
			}
			continue
		}
		if !s.alike(world, f, o.Values[i], want) {
			found.addf("has %.200s in %s of %s, but the server was given %.200s",
				o.Values[i], f.Name, s.name(o.ID), want)
			continue
		}
		if !f.Position {
			continue
		}
		reported := p.heldOf(born.class)
		if k, ok := reported.index[o.ID]; ok {
			got, at := reported.state[k].at, truth.Vec(i)
			if !f.near(float64(got.X), float64(at.X)) || !f.near(float64(got.Y), float64(at.Y)) ||
				!f.near(float64(got.Z), float64(at.Z)) && f.Kind == schema.Vec3 {
				found.addf(`has %s at %s, but its last report in "held" says %v`, s.name(o.ID), o.Values[i], got)
			}
		}
	}
}

// alike reports whether a client's value is the true one, as closely as its field asks.
func (s *Session) alike(world *quality.World, f *Field, got, want json.RawMessage) bool {
	switch f.Kind {
	case schema.Bool:
		return both(got, want, equal[bool])
	case schema.String:
		return both(got, want, func(got, want string) bool { return got == want || len(want) > f.MaxLen })
	case schema.Bytes:
		return both(got, want, func(got, want []byte) bool { return slices.Equal(got, want) || len(want) > f.MaxLen })
	case schema.Ref:
		// An engine may clear a reference to an object that has ended.
		return both(got, want, func(got, want ID) bool {
			return got == want || got == 0 && !world.Live(s.Script.handle(want))
		})
	case schema.Vec2, schema.Vec3:
		return both(got, want, func(got, want []float64) bool { return slices.EqualFunc(got, want, f.near) })
	case schema.Custom:
		return both(got, want, slices.Equal[[]uint32])
	case schema.Quaternion:
		return both(got, want, f.sameRotation)
	case schema.Array, schema.FastArray:
		return both(got, want, func(got, want [][]json.RawMessage) bool {
			return slices.EqualFunc(got, want, func(got, want []json.RawMessage) bool {
				same := len(got) == len(want)
				for i := 0; same && i < len(want); i++ {
					same = s.alike(world, &f.Item[i], got[i], want[i])
				}
				return same
			})
		})
	}
	return both(got, want, f.near)
}

// both decodes two values and compares them.
func both[T any](got, want json.RawMessage, same func(got, want T) bool) bool {
	var a, b T
	return string(got) != "null" && json.Unmarshal(got, &a) == nil && json.Unmarshal(want, &b) == nil && same(a, b)
}

func equal[T comparable](a, b T) bool { return a == b }

// near allows a number to be one step out, so that an engine may round as it likes. It may also have been clamped.
func (f *Field) near(got, want float64) bool {
	const float32Rounding = 0x1p-21
	var step float64
	switch f.Kind {
	case schema.Angle:
		tolerance := math.Ldexp(360, -f.Bits) + max(360, math.Abs(want))*float32Rounding
		return math.Abs(math.Remainder(got-want, 360)) <= tolerance
	case schema.Float, schema.Vec2, schema.Vec3:
		step = f.Precision + math.Abs(want)*float32Rounding
	}
	clamped := want
	if f.Min < f.Max {
		clamped = min(max(want, f.Min), f.Max)
	}
	return math.Abs(got-want) <= step || math.Abs(got-clamped) <= step
}

// sameRotation allows for the error that the smallest three components put in the fourth. q and -q are one rotation.
func (f *Field) sameRotation(got, want []float64) bool {
	if len(got) != len(want) {
		return false
	}
	var length, apart, opposite float64
	for _, v := range want {
		length = math.Hypot(length, v)
	}
	for i, v := range want {
		apart = max(apart, math.Abs(got[i]-v/length))
		opposite = max(opposite, math.Abs(got[i]+v/length))
	}
	return min(apart, opposite) <= 4*math.Ldexp(math.Sqrt2, -f.Bits)
}
