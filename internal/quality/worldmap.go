package quality

import (
	"slices"

	"github.com/replbench/replbench/internal/results"
	"github.com/replbench/replbench/replication/netid"
)

// Map returns the world from above with one viewer's scope, unless it has no view.
func (w *World) Map(server Server, v *Viewer) (m results.WorldMap, ok bool) {
	views := w.players[v.Player].views
	handles, err := server.AppendScope(nil, v.Conn)
	if err != nil || len(views) == 0 {
		return m, false
	}
	slices.Sort(handles)
	point := func(at netid.Vec3) results.Point {
		return results.Point{at.X + float32(w.info.Origin[0]), at.Y + float32(w.info.Origin[1])}
	}
	m.Viewer, m.Classes = point(views[0].Position), make([]results.MapClass, len(w.position))
	for _, o := range w.objects {
		if o == nil || !o.live || w.position[o.class] < 0 {
			continue
		}
		c := &m.Classes[o.class]
		c.Name = w.info.Classes[o.class].Name
		if _, inside := slices.BinarySearch(handles, o.handle); inside {
			c.Inside = append(c.Inside, point(o.at))
		} else {
			c.Outside = append(c.Outside, point(o.at))
		}
	}
	m.Classes = slices.DeleteFunc(m.Classes, func(c results.MapClass) bool { return c.Name == "" })
	return m, len(m.Classes) > 0
}
