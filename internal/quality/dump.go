package quality

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/source"
	"github.com/replbench/replbench/replication"
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/observe"
	"github.com/replbench/replbench/replication/schema"
)

// Dump writes, as CSV, every object that one client holds after each tick.
type Dump struct {
	world *World
	out   *csv.Writer
	tick  int
	// serials never forgets: a client may hold an object long after its end.
	serials map[netid.Handle]uint32
	held    []dumped
}

type dumped struct {
	serial uint32
	replication.Record
}

// NewDump writes the header.
func NewDump(w *World, out io.Writer) *Dump {
	d := &Dump{world: w, out: csv.NewWriter(out), serials: map[netid.Handle]uint32{}}
	_ = d.out.Write([]string{"tick", "id", "x", "y", "z", "yaw", "health"}) // Write returns the first error
	return d
}

// Write adds the rows of a tick that the World has taken in. The client is nil while it is not connected.
func (d *Dump) Write(t *source.Tick, client *replication.Client) error {
	for _, op := range t.Ops {
		if op.Code == observe.OpSpawn {
			d.serials[d.world.objects[op.Object].handle] = op.Arg
		}
	}
	d.held = d.held[:0]
	for class := 0; client != nil && class < len(d.world.position); class++ {
		for h, r := range client.Objects(netid.ClassID(class)) {
			serial, known := d.serials[h]
			if !known {
				return fmt.Errorf("the client holds %v, which the source never spawned", h)
			}
			d.held = append(d.held, dumped{serial, r})
		}
	}
	slices.SortFunc(d.held, func(a, b dumped) int { return cmp.Compare(a.serial, b.serial) })
	for _, o := range d.held {
		_ = d.out.Write(d.row(o))
	}
	d.tick++
	d.out.Flush()
	return d.out.Error()
}

func (d *Dump) row(o dumped) []string {
	info := d.world.info
	class := &info.Classes[o.Class()]
	position, yaw, health := class.Dumped()
	row := []string{strconv.Itoa(d.tick), asText(info.Label(o.serial)), "", "", "", "", ""}
	if position >= 0 {
		at := o.Vec(position)
		for axis, v := range []float32{at.X, at.Y, at.Z} {
			row[2+axis] = decimal(v, info.Origin[axis])
		}
	}
	for i, field := range []int{yaw, health} {
		switch {
		case field < 0:
		case class.Fields[field].Kind == schema.Float || class.Fields[field].Kind == schema.Angle:
			row[5+i] = decimal(float32(o.Float(field)), 0)
		default:
			row[5+i] = strconv.FormatInt(o.Int(field), 10)
		}
	}
	return row
}

// decimal formats v+origin with no more digits than v has.
func decimal(v float32, origin float64) string {
	text := strconv.FormatFloat(float64(v), 'f', -1, 32)
	if origin == 0 {
		return text
	}
	_, fraction, _ := strings.Cut(text, ".")
	return strconv.FormatFloat(float64(v)+origin, 'f', len(fraction), 64)
}

// asText keeps a spreadsheet from running an id as a formula.
func asText(id string) string {
	if _, err := strconv.ParseFloat(id, 64); err != nil && strings.IndexAny(id, "=+-@\t\r") == 0 {
		return "'" + id
	}
	return id
}
