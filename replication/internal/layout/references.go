package layout

import (
	"github.com/replbench/replbench/replication/netid"
	"github.com/replbench/replbench/replication/schema"
)

// References calls object and asset for each reference in a valid flat value of f, and returns the rest.
func (f *Field) References(words []uint32, object func(netid.Handle), asset func(netid.Asset)) []uint32 {
	switch {
	case !f.HasRefs:
	case f.Kind == schema.Ref:
		object(JoinHandle(words[0], words[1]))
	case f.Kind == schema.Asset:
		asset(netid.Asset(words[0]))
	case f.Kind == schema.Custom:
		f.Codec.References(words[:f.Size(words)], object)
	default:
		rest := words[1:]
		for range words[0] {
			for i := range f.Elem.Fields {
				rest = f.Elem.Fields[i].References(rest, object, asset)
			}
		}
	}
	return words[f.Size(words):]
}
