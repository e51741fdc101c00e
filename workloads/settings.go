package workloads

import (
	"strconv"
	"strings"

	"github.com/replbench/replbench/internal/source"
)

// settings lists the options that are set, by the names of their flags, for the results to record.
func (o *Options) settings() (all []source.Setting) {
	for _, number := range []struct {
		key   string
		value float64
	}{
		{"connections", float64(o.Connections)}, {"scale", o.Scale}, {"tick-rate", o.TickRate},
		{"frame-rate", o.FrameRate}, {"cull", o.Cull}, {"precision", o.Precision},
		{"angle-bits", float64(o.AngleBits)}, {"tile", float64(o.Tile)},
	} {
		factorOfOne := number.value == 1 && (number.key == "scale" || number.key == "tile")
		if number.value != 0 && !factorOfOne {
			all = append(all, source.Setting{Key: number.key, Value: strconv.FormatFloat(number.value, 'f', -1, 64)})
		}
	}
	if o.Seed != 0 {
		all = append(all, source.Setting{Key: "seed", Value: strconv.FormatUint(o.Seed, 10)})
	}
	if o.Unit != "" {
		all = append(all, source.Setting{Key: "unit", Value: o.Unit})
	}
	for _, assignment := range o.Set {
		path, value, _ := strings.Cut(assignment, "=")
		all = append(all, source.Setting{Key: strings.TrimSpace(path), Value: strings.TrimSpace(value)})
	}
	return all
}
