package measure

import (
	"context"
	"slices"

	"github.com/replbench/replbench/internal/quality"
	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// census is the size of a world at one tick. A replica is one object in one client's
// scope, and words are the 32-bit words of the objects' or the replicas' fields.
type census struct {
	connections            float64
	objects, objectWords   float64
	replicas, replicaWords float64
}

const (
	// censusViewers is how many players' scopes a census counts, to stand for all.
	censusViewers = 32
	// A source is counted censusPeriod ticks apart, over its first censusTicks.
	censusPeriod = 100
	censusTicks  = 3000
)

// takeCensuses plays a job's source into no server, and counts its world from time to time.
// A scenario's populations are constant, so it stops once all its players have joined.
func takeCensuses(ctx context.Context, job *Job) ([]census, error) {
	info := job.Source.Info()
	world, stream := quality.NewWorld(info, nil), job.Source.Start()
	var t source.Tick
	var connected []source.Player
	var censuses []census
	last := min(job.Warmup+job.Ticks, censusTicks) - 1
	for tick := 0; tick <= last && ctx.Err() == nil; tick++ {
		t.Reset()
		if err := stream.Next(&t); err != nil {
			return nil, err
		}
		world.Update(&t, func(source.Object) netid.Handle { return 0 })
		connected = slices.DeleteFunc(append(connected, t.Joined...), func(p source.Player) bool {
			return slices.Contains(t.Left, p)
		})
		if info.Length == 0 && len(connected) >= info.Connections {
			last = tick
		}
		if tick == last || info.Length > 0 && tick%censusPeriod == 0 {
			censuses = append(censuses, countWorld(world, info, connected))
		}
	}
	return censuses, ctx.Err()
}

func countWorld(world *quality.World, info *source.Info, connected []source.Player) census {
	var viewers []source.Player
	n := min(len(connected), censusViewers)
	for i := range n {
		viewers = append(viewers, connected[i*len(connected)/n])
	}
	c := census{connections: float64(len(connected))}
	objects, inScope := world.Census(viewers)
	for class := range info.Classes {
		words := wordsOf(info.Classes[class].Fields)
		c.objects += objects[class]
		c.objectWords += objects[class] * words
		c.replicas += c.connections * inScope[class]
		c.replicaWords += c.connections * inScope[class] * words
	}
	return c
}

// wordsOf counts the words of some fields. One of variable length counts as half full,
// and as no more than 64 elements, since a generous limit is seldom reached.
func wordsOf(fields []schema.Field) (words float64) {
	for _, f := range fields {
		elements := min(float64(f.MaxLen)/2, 64)
		switch f.Kind {
		case schema.Vec2, schema.Ref:
			words += 2
		case schema.Vec3, schema.Quaternion:
			words += 3
		case schema.Array, schema.FastArray:
			words += 1 + elements*wordsOf(f.Item)
		default:
			words += 1 + elements/4
		}
	}
	return words
}
