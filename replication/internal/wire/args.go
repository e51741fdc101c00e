package wire

import (
	"github.com/replbench/replbench/replication/bitstream"
	"github.com/replbench/replbench/replication/internal/layout"
)

// WriteArgs writes the flat arguments of a call, without those that are newer than a version.
func WriteArgs(w *bitstream.Writer, call *layout.Call, args []uint32, version int) {
	for i := range call.Fields {
		f := &call.Fields[i]
		if f.Since <= version {
			WriteValue(w, f, args)
		}
		args = args[f.Size(args):]
	}
}

// ReadArgs appends the flat arguments of a call from a peer of a version. Those that
// it lacks get their defaults. The result is valid only if r has no error after.
func ReadArgs(dst []uint32, r *bitstream.Reader, call *layout.Call, version int) []uint32 {
	for i := range call.Fields {
		f := &call.Fields[i]
		if f.Since <= version {
			dst = ReadValue(dst, r, f)
		} else {
			// The default of a variable-length field is a zero, which is also its empty flat value.
			dst = append(dst, call.Defaults[f.Word:f.Word+f.Width()]...)
		}
	}
	return dst
}
