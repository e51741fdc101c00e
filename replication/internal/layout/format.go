package layout

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/replbench/replbench/replication/schema"
)

// Format returns the valid flat form of l as text.
func (l *Layout) Format(words []uint32) string {
	parts := make([]string, len(l.Fields))
	for i := range l.Fields {
		f := &l.Fields[i]
		parts[i] = f.Name + ":" + f.Format(words)
		words = words[f.Size(words):]
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// Format returns a valid flat value of f as text.
func (f *Field) Format(words []uint32) string {
	var parts []string
	switch f.Kind {
	case schema.Bool:
		return strconv.FormatBool(words[0] != 0)
	case schema.Int:
		return strconv.FormatInt(f.Integer(words), 10)
	case schema.Uint, schema.Asset:
		return strconv.FormatUint(uint64(f.Integer(words)), 10)
	case schema.Ref:
		return JoinHandle(words[0], words[1]).String()
	case schema.Float, schema.Angle:
		if len(f.Lanes) == 2 {
			return fmt.Sprint(math.Float64frombits(uint64(f.Integer(words))))
		}
		return fmt.Sprint(float32(f.Number(words[0])))
	case schema.Quaternion:
		return fmt.Sprint(f.rotation(words))
	case schema.String, schema.Bytes:
		return strconv.Quote(string(Bytes(words[1:])[:words[0]]))
	case schema.Custom:
		return fmt.Sprintf("%d bits %x", words[0], Bytes(words[1:])[:(words[0]+7)/8])
	case schema.Vec2, schema.Vec3:
		for i := range f.Lanes {
			parts = append(parts, fmt.Sprint(float32(f.Number(words[i]))))
		}
	default:
		for rest := words[1:]; len(parts) < int(words[0]); rest = rest[f.Elem.Size(rest):] {
			parts = append(parts, f.Elem.Format(rest))
		}
	}
	return "[" + strings.Join(parts, " ") + "]"
}
