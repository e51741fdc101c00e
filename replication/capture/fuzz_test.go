package capture_test

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/internal/chunk"
	"github.com/replbench/replbench/replication/internal/chunk/chunktest"
)

// FuzzCapture reads data as a file, or as chunks that it frames first. Whatever
// reads must come back the same after being written again.
func FuzzCapture(f *testing.F) {
	file := write(f, invent(1, 2, 2, 6))
	info, chunks, err := chunktest.Unpack(chunk.Capture, file)
	if err != nil || !bytes.Equal(chunktest.Pack(chunk.Capture, info, chunks), file) {
		f.Fatal("the seed does not survive unpacking:", err)
	}
	f.Add(file, false)
	f.Add(chunks, true)
	f.Fuzz(func(t *testing.T, data []byte, frame bool) {
		if frame {
			data = chunktest.Pack(chunk.Capture, info, data)
		}
		c, packets, _ := read(data, capture.Selection{})
		if c != nil {
			for range c.Truths() { // Reading them must not panic.
			}
		}
		if len(packets) == 0 {
			return
		}
		_, again, err := read(write(t, packets), capture.Selection{})
		if err != nil || !reflect.DeepEqual(again, packets) {
			t.Fatalf("the packets changed when written again: %v", err)
		}
	})
}
