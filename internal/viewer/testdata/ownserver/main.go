// Ownserver writes a capture to its standard output as a user's server might: with no truth, no tick rate
// and no classes, and with markup in every name.
package main

import (
	"log"
	"os"

	"github.com/replbench/replbench/replication/capture"
	"github.com/replbench/replbench/replication/observe"
)

const markup = `</script><img src=x onerror=alert(1)>`

func main() {
	w, err := capture.NewWriter(os.Stdout, capture.Info{Description: markup})
	if err != nil {
		log.Fatal(err)
	}
	span := observe.Span{Bits: 8, Kind: observe.BitsValue, Cause: observe.CauseSpawn, Handle: 1<<32 | 1}
	span.Class = markup
	span.Field = markup
	span.Value = markup + "é"
	w.Packet(&observe.PacketTrace{Conn: 1, Tick: 1, Seq: 1, Data: []byte{3}, Spans: []observe.Span{span}})
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
}
