package core_test

import (
	"encoding/binary"
	"testing"

	"github.com/replbench/replbench/replication/internal/core"
)

func TestOneStoreAddsAnInlineCodeToAnyByte(t *testing.T) {
	const code = uint64(1)<<core.InlineBits - 1
	for used := range 8 {
		var bytes [8]byte
		binary.LittleEndian.PutUint64(bytes[:], code<<used)
		if got := binary.LittleEndian.Uint64(bytes[:]) >> used; got != code {
			t.Errorf("after %d bits, the code %#x reads back as %#x", used, code, got)
		}
	}
	if core.InlineBits%8 != 0 {
		t.Errorf("a long body is copied %d bits at a time, which is not whole bytes", core.InlineBits)
	}
}
